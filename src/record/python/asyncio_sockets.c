#include "record/python/asyncio_sockets.h"

#include <netinet/in.h>

#include "model/runtimes/patterns.h"

#define STEPS_MAX 7

/* The attributes that lead from a stream, a protocol or a client's connection towards its socket.
 */
static const char *const *const FROM_STREAM = PATTERNS(
    "_transport", "transport", "_ssl_protocol", "_protocol", "protocol", "_connection", "_sock");
/* Likewise from the object with which a server handles a connection or a request. */
static const char *const *const FROM_HANDLER =
    PATTERNS("_transport", "transport", "_ssl_protocol", "writer", "request", "connection",
             "stream", "socket");

/* An address such as ("127.0.0.1", 80). */
struct address {
    uint64_t host;
    uint16_t port; /* 0 if it is no such address */
};

static struct address address_in(struct python_objects *objects, uint64_t tuple)
{
    struct python_words parts = {0};
    python_items(objects, tuple, 2, &parts);
    const int64_t port = parts.count == 2 ? python_integer(objects, parts.items[1]) : 0;
    const struct address address = port > 0 && port <= UINT16_MAX
                                       ? (struct address){parts.items[0], (uint16_t)port}
                                       : (struct address){0};
    VEC_FREE(&parts);
    return address;
}

/* Takes both ends from a dict that has them under these keys. */
static void take_ends(struct python_objects *objects, uint64_t dict, const char *local,
                      const char *remote, struct found_socket *found)
{
    const python_key keys[] = {python_key_of(local), python_key_of(remote)};
    struct python_words ends = {0};
    python_dict_items(objects, dict, keys, COUNT_OF(keys), &ends);
    if (ends.count == COUNT_OF(keys)) {
        const struct address peer = address_in(objects, ends.items[1]);
        found->socket.local_port = address_in(objects, ends.items[0]).port;
        found->socket.remote_port = peer.port;
        found->peer = found->is_calling ? peer.host : 0;
    }
    VEC_FREE(&ends);
}

name_id sockets_peer_name(struct chain_reader *reader, const struct found_socket *found)
{
    struct buffer host = {0};
    name_id name = 0;
    if (python_read_text(&reader->python->objects.memory, found->peer, &host)) {
        const char *text = buffer_text(&host);
        const struct label peer =
            label(strchr(text, ':') ? "[%s]:%u" : "%s:%u", text, found->socket.remote_port);
        name = names_intern(&reader->python->trace->names, peer.text);
    }
    VEC_FREE(&host);
    return name;
}

static struct found_socket of_descriptor(int64_t descriptor)
{
    const bool is_valid = descriptor > 0 && descriptor <= INT32_MAX;
    return (struct found_socket){.socket.descriptor = is_valid ? (int32_t)descriptor : 0,
                                 .is_found = is_valid};
}

/* A transport that has been closed keeps its number, which may be another socket's by now. */
static struct found_socket of_transport(struct python_objects *objects, uint64_t transport)
{
    if (!python_attribute(objects, transport, "_sock"))
        return (struct found_socket){0};
    struct found_socket found =
        of_descriptor(python_integer(objects, python_attribute(objects, transport, "_sock_fd")));
    found.is_served = python_attribute(objects, transport, "_server");
    found.is_calling = !found.is_served;
    take_ends(objects, python_attribute(objects, transport, "_extra"), "sockname", "peername",
              &found);
    return found;
}

static uint16_t port_of(const struct sockaddr_storage *address)
{
    const bool has_port = address->ss_family == AF_INET || address->ss_family == AF_INET6;
    return has_port ? ntohs(((const struct sockaddr_in *)address)->sin_port) : 0;
}

/* uvloop's transport points to a stream of libuv, which points back to it. One for TCP ends with
 * its peer's address and its own. */
static struct found_socket of_uvloop_transport(struct python_objects *objects, uint64_t transport,
                                               const struct python_type *type)
{
    enum {
        HANDLE = 24,
        HANDLE_OWNER = 0,
        HANDLE_DESCRIPTOR = 184
    };
    const struct python_memory *memory = &objects->memory;
    uint8_t handle[HANDLE_DESCRIPTOR + sizeof(uint64_t)];
    if (!python_read(memory, python_read_word(memory, transport + HANDLE), handle, sizeof handle) ||
        python_word_at(handle, HANDLE_OWNER) != transport)
        return (struct found_socket){0};
    struct found_socket found = of_descriptor((int32_t)python_word_at(handle, HANDLE_DESCRIPTOR));
    struct sockaddr_storage ends[2];
    if (runtime_matches("*.TCPTransport", type->name) &&
        python_read(memory, transport + type->size - sizeof ends, ends, sizeof ends) &&
        ends[0].ss_family == ends[1].ss_family) {
        found.socket.remote_port = port_of(&ends[0]);
        found.socket.local_port = port_of(&ends[1]);
    }
    return found;
}

/* The members of an object that is written in Cython have no names, so one is found by its type. */
static uint64_t member_of_type(struct python_objects *objects, uint64_t object,
                               const struct python_type *type, const char *const *wanted)
{
    enum {
        MEMBERS_MAX = 48
    };
    struct python_words members = {0};
    python_read_words(&objects->memory, object, MIN(type->size / sizeof(uint64_t), MEMBERS_MAX),
                      &members);
    uint64_t found = 0;
    for (size_t i = 2; i < members.count && !found; i++)
        found = python_is(objects, members.items[i], wanted) ? members.items[i] : 0;
    VEC_FREE(&members);
    return found;
}

static struct found_socket follow(struct python_objects *objects, uint64_t object,
                                  const char *const *attributes)
{
    enum {
        SOCKET_DESCRIPTOR = 16
    };
    for (int steps = 0; object && steps < STEPS_MAX; steps++) {
        const struct python_type *type = python_type_of(objects, object);
        if (python_type_is(objects, type, PATTERNS("_SelectorTransport")))
            return of_transport(objects, object);
        if (python_type_is(objects, type, PATTERNS("uvloop.loop.UVStream")))
            return of_uvloop_transport(objects, object, type);
        if (python_type_is(objects, type, PATTERNS("_socket.socket")))
            return of_descriptor(
                (int32_t)python_read_word(&objects->memory, object + SOCKET_DESCRIPTOR));
        if (python_type_is(objects, type, PATTERNS("uvloop.loop.*SSLProtocol*")))
            object = member_of_type(objects, object, type,
                                    PATTERNS("uvloop.loop.UVStream", "uvloop.loop.SSLProtocol"));
        else
            object = python_any_attribute(objects, object, attributes);
    }
    return (struct found_socket){0};
}

struct found_socket sockets_of_wait(struct chain_reader *reader, const struct chain *chain,
                                    const struct chain_frame *frame)
{
    struct python_objects *objects = &reader->python->objects;
    /* The loop's own sock_recv and the like have the first, and psycopg has the second. */
    const uint64_t socket = chain_variable(reader, chain, frame, "sock");
    const uint64_t descriptor = chain_variable(reader, chain, frame, "fileno");
    if (descriptor)
        return of_descriptor(python_integer(objects, descriptor));
    return follow(objects, socket ? socket : chain_variable(reader, chain, frame, "self"),
                  FROM_STREAM);
}

/* A callback of asyncio.start_server is given a reader and a writer. */
static uint64_t writer_among_arguments(struct chain_reader *reader, const struct chain *chain)
{
    enum {
        ARGUMENTS_TRIED = 4
    };
    struct python_objects *objects = &reader->python->objects;
    const struct chain_frame *frame = chain->frames;
    for (size_t i = 1; i < MIN(frame->code->argument_count, ARGUMENTS_TRIED); i++) {
        const uint64_t writer = chain_slot(reader, chain, frame, i);
        if (python_is(objects, writer, PATTERNS("StreamWriter")) &&
            python_is(objects, chain_slot(reader, chain, frame, i - 1), PATTERNS("StreamReader")))
            return writer;
    }
    return 0;
}

/* An ASGI server gives both ends of the connection to the application. */
static struct found_socket of_scope(struct python_objects *objects, uint64_t scope)
{
    struct found_socket found = {0};
    take_ends(objects, scope, "server", "client", &found);
    found.is_found = found.is_served = found.socket.local_port && found.socket.remote_port;
    return found;
}

/* A task that a handler has left running in the background may have the request at hand too. So the
 * user's own coroutine counts only in the two forms in which asyncio itself hands a connection
 * over.
 */
struct found_socket sockets_of_task(struct chain_reader *reader, const struct chain *chain)
{
    struct python_objects *objects = &reader->python->objects;
    const struct chain_frame *frame = chain->frames;
    const uint64_t self = chain_variable(reader, chain, frame, "self");
    struct found_socket found = {0};
    if (!frame->code->is_users || python_is(objects, self, PATTERNS("BaseProtocol")))
        found = follow(objects, self, FROM_HANDLER);
    if (!found.is_found)
        found = follow(objects, writer_among_arguments(reader, chain), FROM_HANDLER);
    if (!found.is_found && !frame->code->is_users)
        found = of_scope(objects, chain_variable(reader, chain, frame, "scope"));
    return found.is_calling ? (struct found_socket){0} : found;
}
