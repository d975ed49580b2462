#include "record/bpf/known_sockets.h"

#include <string.h>

#include "importers/kernel.h"
#include "record/bpf/backlog.h"

/* Nothing tells when a Unix socket is closed, or another program's. One that is forgotten too soon
 * is only introduced again. */
#define SILENCE_MAX (10 * BACKLOG_TIME)

static uint32_t add(struct known_sockets *sockets, uint64_t id)
{
    if (!sockets->unused.count) {
        VEC_PUSH(&sockets->all, (struct known_socket){0});
        VEC_PUSH(&sockets->unused, (uint32_t)sockets->all.count);
    }
    const uint32_t number = sockets->unused.items[--sockets->unused.count];
    *known_sockets_at(sockets, number) = (struct known_socket){.id = id};
    map_put(&sockets->by_id, 0, id, number);
    return number;
}

static void take_introduction(struct known_socket *socket, const struct record *record)
{
    static const enum socket_role ROLES[] = {[RECORD_UNNAMED] = SOCKET_UNKNOWN,
                                             [RECORD_SERVED] = SOCKET_SERVED,
                                             [RECORD_CALLING] = SOCKET_CALLING};
    socket->address = record->introduction.address;
    socket->inode = record->introduction.inode;
    socket->pid = record->introduction.pid;
    socket->network = record->introduction.network;
    socket->role = ROLES[record->introduction.role % COUNT_OF(ROLES)];
    socket->is_unix = record->introduction.is_unix;
}

static name_id host_name(struct names *names, const __u32 *words)
{
    struct in6_addr host;
    memcpy(&host, words, sizeof host);
    return kernel_host_name(names, &host);
}

/* As /proc spells it: a path ends at a zero, and an abstract name has an @ for each. */
static void take_path(struct names *names, struct known_socket *socket, const struct record *record)
{
    name_id *name = socket->role == SOCKET_SERVED ? &socket->local_host : &socket->remote_host;
    struct label path = label("%s", record->path.piece ? names_text(names, *name) : "");
    const bool is_abstract = record->path.piece ? *path.text == '@' : !*record->path.text;
    size_t length = strnlen(path.text, (size_t)PATH_PIECES * PATH_PIECE_BYTES);
    for (size_t i = 0; i < MIN(record->path.length, PATH_PIECE_BYTES); i++) {
        const char byte = record->path.text[i];
        if (!byte && !is_abstract)
            break;
        path.text[length++] = (char)(byte ? byte : '@');
    }
    *name = names_add(names, path.text, length);
}

static bool begins_socket(enum record_kind kind)
{
    return kind == RECORD_ESTABLISHED || kind == RECORD_CONNECTING;
}

struct known_socket *known_sockets_take(struct known_sockets *sockets, struct entry *entry)
{
    const struct record *record = &entry->record;
    const uint64_t id = record->socket.id;
    uint32_t number = map_get(&sockets->by_id, 0, id);
    /* Where an id is an address, a closed socket's may be a new one's. */
    const bool may_be_another =
        record->kind == RECORD_ESTABLISHED || record->kind == RECORD_INTRODUCTION;
    if (!number || (may_be_another && known_sockets_at(sockets, number)->is_closed))
        number = add(sockets, id);
    struct known_socket *socket = known_sockets_at(sockets, number);
    entry->socket = number;
    *(record->kind == RECORD_LOOK ? &socket->looked : &socket->heard) = (nanos)record->time;
    if (record->kind == RECORD_INTRODUCTION) {
        take_introduction(socket, record);
    } else if (record->kind == RECORD_HOSTS) {
        socket->local_host = host_name(sockets->names, record->hosts.local);
        socket->remote_host = host_name(sockets->names, record->hosts.remote);
    } else if (record->kind == RECORD_PATH) {
        take_path(sockets->names, socket, record);
    } else if (record->socket.local_port || record->socket.remote_port) {
        socket->local_port = record->socket.local_port;
        socket->remote_port = record->socket.remote_port;
    }
    socket->is_new |= begins_socket(record->kind);
    if (record->kind == RECORD_LISTENING)
        socket->role = SOCKET_LISTENING;
    return socket;
}

void known_sockets_forget_if_stale(struct known_sockets *sockets, uint32_t number, nanos now)
{
    struct known_socket *socket = known_sockets_at(sockets, number);
    const bool will_be_seen_to_close = socket->address && !socket->is_unix && !socket->is_closed;
    if (!socket->id || will_be_seen_to_close || socket->is_watched ||
        now - socket->heard < SILENCE_MAX)
        return;
    if (map_get(&sockets->by_id, 0, socket->id) == number) {
        __u32 *introduced = &sockets->tables->introduced[socket->id % INTRODUCED_SLOTS];
        if (*introduced == (uint32_t)socket->id)
            *introduced = 0;
        map_remove(&sockets->by_id, 0, socket->id);
    }
    socket->id = 0;
    VEC_PUSH(&sockets->unused, number);
}

void known_sockets_doubt_all(struct known_sockets *sockets)
{
    memset(sockets->tables->introduced, 0, sizeof sockets->tables->introduced);
    VEC_EACH (socket, &sockets->all)
        socket->has_read_number = socket->has_written_number = false;
}

void known_sockets_free(struct known_sockets *sockets)
{
    VEC_FREE(&sockets->all);
    VEC_FREE(&sockets->unused);
    map_free(&sockets->by_id);
}
