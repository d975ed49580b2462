#include "record/go/go_sockets.h"

#include <stddef.h>
#include <string.h>

/* A search visits no more values than this, however the program nests them. */
#define STEPS_MAX 32
/* The poller's own frames are the innermost few. */
#define POLLER_FRAMES_MAX 8
#define VARIABLE_BYTES_MAX 256

/* Besides embedded fields and those of the type net.Conn, these lead towards a socket: in net,
 * net/http, HTTP/2 and gRPC. */
static const char *const LEADING_FIELDS[] = {"fd", "conn", "ct", "st", "rws"};

struct value {
    go_type type;
    uint64_t address;
};

struct search {
    const struct go_reader *reader;
    uint32_t steps;
    struct go_socket found;
};

/* An interface with methods is two words. The first points to a pair of types, its own and that of
 * the value. The second is the value if that is a pointer, and otherwise points to it. */
static struct value open_interface(const struct go_reader *reader, const uint64_t words[static 2])
{
    const struct go_types *types = &reader->build->types;
    uint64_t pair[2];
    if (!go_read(reader, words[0], pair, sizeof pair) ||
        go_type_kind(types, pair[0] - reader->bias) != GO_KIND_INTERFACE)
        return (struct value){0};
    go_type type = pair[1] - reader->bias;
    /* A struct of one pointer is held as that pointer. */
    if (go_type_kind(types, type) == GO_KIND_STRUCT &&
        go_type_size(types, type) == sizeof(uint64_t))
        type = go_type_field_at(types, type, 0).type;
    const go_type target = go_type_target(types, type);
    return (struct value){target ? target : type, words[1]};
}

/* `words` are a net.Addr. Returns its port, or 0. `host` may be NULL. */
static uint16_t read_address(const struct go_reader *reader, const uint64_t words[static 2],
                             struct in6_addr *host)
{
    struct {
        uint64_t bytes, length, capacity, port;
    } fields;
    const struct value address = open_interface(reader, words);
    const struct go_field port = go_type_field(&reader->build->types, address.type, "Port");
    if (port.offset != offsetof(__typeof__(fields), port) ||
        !go_read(reader, address.address, &fields, sizeof fields))
        return 0;
    if (host && (fields.length == sizeof(struct in_addr) || fields.length == sizeof *host)) {
        *host = (struct in6_addr){.s6_addr = {[10] = 0xff, 0xff}};
        if (!go_read(reader, fields.bytes, host->s6_addr + sizeof *host - fields.length,
                     fields.length))
            *host = in6addr_any;
    }
    return (uint16_t)fields.port;
}

/* `address` is that of a net.netFD. False once it is closed. */
static bool read_socket(const struct go_reader *reader, uint64_t address, struct go_socket *socket)
{
    const uint16_t *offsets = reader->build->layout.offsets;
    const size_t descriptor_at = (size_t)offsets[GO_SOCKET_FILE] + offsets[GO_FILE_DESCRIPTOR];
    const size_t size =
        MAX(descriptor_at, MAX(offsets[GO_SOCKET_LOCAL], offsets[GO_SOCKET_REMOTE])) +
        2 * sizeof(uint64_t);
    uint64_t words[GO_STRUCT_BYTES_MAX / sizeof(uint64_t)];
    if (size > sizeof words || !go_read(reader, address, words, size))
        return false;
    const uint64_t descriptor = words[descriptor_at / sizeof *words];
    if (descriptor > INT32_MAX)
        return false;
    *socket = (struct go_socket){.known_by.descriptor = (int32_t)descriptor};
    socket->known_by.local_port =
        read_address(reader, &words[offsets[GO_SOCKET_LOCAL] / sizeof *words], NULL);
    socket->known_by.remote_port = read_address(
        reader, &words[offsets[GO_SOCKET_REMOTE] / sizeof *words], &socket->remote_host);
    return true;
}

static bool may_lead_to_socket(const struct go_types *types, const struct go_field *field)
{
    for (size_t i = 0; i < COUNT_OF(LEADING_FIELDS); i++)
        if (strcmp(field->name.text, LEADING_FIELDS[i]) == 0)
            return true;
    return field->is_embedded || (go_type_kind(types, field->type) == GO_KIND_INTERFACE &&
                                  strcmp(go_type_name(types, field->type).text, "net.Conn") == 0);
}

// NOLINTNEXTLINE(misc-no-recursion): STEPS_MAX bounds it
static bool search_value(struct search *search, struct value value)
{
    const struct go_reader *reader = search->reader;
    const struct go_types *types = &reader->build->types;
    if (!value.type || !value.address || ++search->steps > STEPS_MAX)
        return false;
    if (value.type == reader->build->layout.socket)
        return read_socket(reader, value.address, &search->found);
    const enum go_kind kind = go_type_kind(types, value.type);
    uint64_t words[2];
    if (kind == GO_KIND_POINTER)
        return search_value(search, (struct value){go_type_target(types, value.type),
                                                   go_read_word(reader, value.address)});
    if (kind == GO_KIND_INTERFACE)
        return go_read(reader, value.address, words, sizeof words) &&
               search_value(search, open_interface(reader, words));
    for (size_t index = 0;; index++) {
        const struct go_field field = go_type_field_at(types, value.type, index);
        if (!field.type)
            return false;
        if (may_lead_to_socket(types, &field) &&
            search_value(search, (struct value){field.type, value.address + field.offset}))
            return true;
    }
}

static bool find_socket(const struct go_reader *reader, struct value value,
                        struct go_socket *socket)
{
    struct search search = {.reader = reader};
    if (!search_value(&search, value))
        return false;
    *socket = search.found;
    return true;
}

bool go_socket_of_frame(const struct go_reader *reader, const struct go_stack *stack,
                        const struct go_frame *frame, struct go_socket *socket)
{
    const struct value receiver = {frame->site.receiver, go_stack_argument(stack, frame, 0)};
    const uint64_t argument[] = {go_stack_argument(stack, frame, 1),
                                 go_stack_argument(stack, frame, 2)};
    return find_socket(reader, receiver, socket) ||
           find_socket(reader, open_interface(reader, argument), socket);
}

/* A function that only hands its receiver to a deferred closure keeps it among its variables. No
 * other word there leads to a socket when it is taken for that type. */
bool go_socket_among_variables(const struct go_reader *reader, const struct go_stack *stack,
                               const struct go_frame *frame, struct go_socket *socket)
{
    const uint64_t end = MIN(frame->arguments, frame->sp + VARIABLE_BYTES_MAX);
    for (uint64_t at = frame->sp; at < end; at += sizeof at) {
        const struct value receiver = {frame->site.receiver, go_stack_word(stack, at)};
        if (go_stack_may_point_to_heap(stack, receiver.address) &&
            find_socket(reader, receiver, socket))
            return true;
    }
    return false;
}

/* Whether `file` is a poll.FD for which the poller has parked the goroutine. */
static bool is_awaited(const struct go_reader *reader, uint64_t file, uint64_t goroutine,
                       int32_t *descriptor)
{
    uint64_t fields[GO_OFFSET_COUNT];
    if (!go_read_fields(reader, file, GO_FILE_DESCRIPTOR, GO_FILE_POLLER, fields) ||
        !go_read_fields(reader, fields[GO_FILE_POLLER], GO_POLLER_READER, GO_POLLER_WRITER, fields))
        return false;
    *descriptor = (int32_t)fields[GO_FILE_DESCRIPTOR];
    return fields[GO_POLLER_READER] == goroutine || fields[GO_POLLER_WRITER] == goroutine;
}

bool go_socket_awaited(const struct go_reader *reader, const struct go_stack *stack,
                       uint64_t goroutine, struct go_socket *socket)
{
    const struct go_layout *layout = &reader->build->layout;
    const size_t count = MIN(stack->count, POLLER_FRAMES_MAX);
    int32_t descriptor = 0;
    /* From the outside, since a socket's frame has the ports, and its file's frame lies inside it.
     */
    for (size_t i = count; i-- > 0;) {
        const struct go_frame *frame = &stack->frames[i];
        const uint64_t receiver = go_stack_argument(stack, frame, 0);
        const bool is_socket = layout->socket && frame->site.receiver == layout->socket;
        if (is_socket &&
            is_awaited(reader, receiver + layout->offsets[GO_SOCKET_FILE], goroutine, &descriptor))
            return read_socket(reader, receiver, socket);
        if (layout->file && frame->site.receiver == layout->file &&
            is_awaited(reader, receiver, goroutine, &descriptor)) {
            *socket = (struct go_socket){.known_by.descriptor = descriptor};
            return true;
        }
    }
    return false;
}
