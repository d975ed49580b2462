#include "track/sockets/connections.h"

#include <string.h>
#include <unistd.h>

#include "base/invariant.h"
#include "track/sockets/peer_calls.h"
#include "track/sockets/requests.h"
#include "track/sockets/unanswered.h"
#include "track/sockets/unmatched.h"

enum owner_kind {
    OWNER_PROCESS,
    OWNER_THREAD
};

struct owner {
    enum owner_kind kind;
    uint32_t id;
};

/* A thread whose process is unknown has descriptors of its own, since other processes use the same
 * numbers for other things. */
static struct owner owner_of(const struct sockets *sockets, const struct task *task)
{
    const process_id process = tasks_thread(sockets->tasks, task)->process;
    return process ? (struct owner){OWNER_PROCESS, process}
                   : (struct owner){OWNER_THREAD, task->id};
}

static struct map *table_of(const struct sockets *sockets, const struct task *task)
{
    const struct owner owner = owner_of(sockets, task);
    const uint32_t number = map_get(&sockets->table_owners, owner.kind, owner.id);
    return number ? &sockets->tables.items[number - 1] : NULL;
}

static struct map *make_table(struct sockets *sockets, const struct task *task)
{
    const struct owner owner = owner_of(sockets, task);
    if (!table_of(sockets, task)) {
        VEC_PUSH(&sockets->tables, (struct map){0});
        map_put(&sockets->table_owners, owner.kind, owner.id, (uint32_t)sockets->tables.count);
    }
    return table_of(sockets, task);
}

struct connection *connections_at(const struct sockets *sockets, const struct task *task,
                                  int32_t descriptor)
{
    const struct map *table = &sockets->handles;
    if (descriptor < HANDLE_DESCRIPTOR_FIRST)
        table = sockets->tables.count ? table_of(sockets, task) : NULL;
    return sockets->connections.items[table ? map_get(table, 0, (uint32_t)descriptor) : 0];
}

static void forget(struct sockets *sockets, const struct connection *connection,
                   enum identity identity, uint64_t value)
{
    if (identities_find(sockets, identity, value) == connection)
        map_remove(&sockets->identities, identity, value);
}

static void forget_ports(struct sockets *sockets, const struct connection *connection)
{
    const uint64_t ports = ports_identity(connection->local_port, connection->remote_port);
    forget(sockets, connection, IDENTITY_PORTS, ports);
    forget(sockets, connection, IDENTITY_KEYED_PORTS, ports);
}

static void free_contents(struct sockets *sockets, struct connection *connection)
{
    VEC_FREE(&connection->delivery.waits);
    if (connection->role == SOCKET_SERVED)
        VEC_FREE(&connection->request.segments);
    else if (connection->role == SOCKET_CALLING)
        peer_calls_forget(sockets, connection);
}

static void drop_descriptor(struct sockets *sockets, const struct task *task,
                            struct connection *connection)
{
    INVARIANT(connection->descriptors > 0);
    if (--connection->descriptors)
        return;
    if (connection->role == SOCKET_SERVED)
        requests_close(sockets, connection, SEQUEL_CLOSE);
    else if (connection->role == SOCKET_CALLING && task)
        peer_calls_on_close(sockets, task, connection);
    forget(sockets, connection, connection->is_unix ? IDENTITY_UNIX_KEY : IDENTITY_TCP_KEY,
           connection->key);
    forget(sockets, connection, IDENTITY_INODE, connection->inode);
    forget_ports(sockets, connection);
    free_contents(sockets, connection);
    *connection = (struct connection){.id = connection->id};
    VEC_PUSH(&sockets->unused, connection->id);
}

void connections_bind(struct sockets *sockets, const struct task *task, int32_t descriptor,
                      struct connection *connection)
{
    struct connection *old = connections_at(sockets, task, descriptor);
    if (old == connection)
        return;
    struct map *table =
        descriptor >= HANDLE_DESCRIPTOR_FIRST ? &sockets->handles : make_table(sockets, task);
    if (connection) {
        connection->descriptors++;
        map_put(table, 0, (uint32_t)descriptor, connection->id);
    } else {
        map_remove(table, 0, (uint32_t)descriptor);
    }
    if (old)
        drop_descriptor(sockets, task, old);
}

struct connection *connections_open(struct sockets *sockets, const struct task *task,
                                    int32_t descriptor, enum socket_role role)
{
    if (!sockets->unused.count) {
        VEC_PUSH(&sockets->unused, (connection_id)sockets->connections.count);
        VEC_PUSH(&sockets->connections, mem_alloc(1, sizeof(struct connection)));
    }
    const connection_id id = sockets->unused.items[--sockets->unused.count];
    struct connection *connection = sockets->connections.items[id];
    *connection = (struct connection){.id = id,
                                      .role = role,
                                      .number = ++sockets->connections_made,
                                      .checked = sockets->now,
                                      .last_thread = task->id};
    connections_bind(sockets, task, descriptor, connection);
    return connection;
}

static void close_some(struct sockets *sockets, const struct task *task, uint32_t first,
                       uint32_t last, bool listeners_too)
{
    struct map *table = table_of(sockets, task);
    if (!table)
        return;
    struct map old = *table;
    *table = (struct map){0};
    for (const struct map_slot *slot = old.slots; slot && slot < old.slots + old.capacity; slot++) {
        struct connection *connection = sockets->connections.items[slot->id];
        if (!connection)
            continue;
        const bool is_in_range = slot->key >= first && slot->key <= last;
        const bool is_spared = connection->role == SOCKET_LISTENING && !listeners_too;
        if (is_in_range && !is_spared)
            drop_descriptor(sockets, task, connection);
        else
            map_put(table, 0, slot->key, slot->id);
    }
    map_free(&old);
}

void connections_close_range(struct sockets *sockets, const struct task *task, uint32_t first,
                             uint32_t last)
{
    close_some(sockets, task, first, last, true);
}

/* Nothing shows which descriptors exec closes. A read finds again a connection that it left open,
 * and only an accept can make use of a listener that it closed. */
void connections_on_exec(struct sockets *sockets, const struct task *task)
{
    close_some(sockets, task, STDERR_FILENO + 1, UINT32_MAX, false);
}

void connections_inherit(struct sockets *sockets, const struct task *parent,
                         const struct task *child)
{
    /* This fork may be the first that is known of the parent's process. */
    const struct owner owner = owner_of(sockets, parent);
    const uint32_t own_table = map_get(&sockets->table_owners, OWNER_THREAD, parent->id);
    if (own_table && !table_of(sockets, parent))
        map_put(&sockets->table_owners, owner.kind, owner.id, own_table);
    if (!table_of(sockets, parent) || table_of(sockets, child))
        return;
    make_table(sockets, child);
    const struct map *from = table_of(sockets, parent);
    for (size_t i = 0; i < from->capacity; i++)
        if (from->slots[i].id)
            connections_bind(sockets, child, (int32_t)from->slots[i].key,
                             sockets->connections.items[from->slots[i].id]);
}

/* That is how the recording of a server that hangs usually ends. */
static void note_kill(struct sockets *sockets, const struct task *task)
{
    const struct map *table = table_of(sockets, task);
    for (size_t i = 0; table && i < table->capacity; i++) {
        struct connection *connection = sockets->connections.items[table->slots[i].id];
        if (!connection || connection->role != SOCKET_SERVED || connection->descriptors != 1)
            continue;
        unanswered_on_kill(sockets, connection);
        /* The close that follows is not the server's choice, so its last send was no farewell. */
        requests_close(sockets, connection, SEQUEL_UNKNOWN);
    }
}

void connections_on_exit(struct sockets *sockets, const struct task *task)
{
    const struct thread *thread = tasks_thread(sockets->tasks, task);
    const bool leads = trace_pid(sockets->trace, task->id) == thread->tid;
    const bool alone = strcmp(names_text(&sockets->trace->names, task->call.name), "exit") == 0;
    if (thread->process && (!leads || alone))
        return;
    /* Only a recording with the kernel's events is sure to show a call of exit. */
    const bool sees_calls =
        trace_saw(sockets->trace, CAPABILITY_SYSTEM_CALLS) && !sockets->lacks_calls;
    if (sees_calls && !call_is_in(&task->call, CALL_EXIT))
        note_kill(sockets, task);
    connections_close_range(sockets, task, 0, UINT32_MAX);
}

void connections_set_key(struct sockets *sockets, struct connection *connection,
                         const struct socket_facts *facts)
{
    forget_ports(sockets, connection);
    connection->key = facts->key;
    connection->is_unix = facts->is_unix;
    connection->local_port = facts->local_port;
    connection->remote_port = facts->remote_port;
    map_put(&sockets->identities, facts->is_unix ? IDENTITY_UNIX_KEY : IDENTITY_TCP_KEY, facts->key,
            connection->id);
    if (!facts->is_unix)
        map_put(&sockets->identities, IDENTITY_KEYED_PORTS,
                ports_identity(facts->local_port, facts->remote_port), connection->id);
    connection->unread = unmatched_claim(sockets, connection);
}

void connections_free(struct sockets *sockets)
{
    VEC_EACH (connection, &sockets->connections) {
        if (*connection)
            free_contents(sockets, *connection);
        free(*connection);
    }
    VEC_EACH (table, &sockets->tables)
        map_free(table);
    VEC_FREE(&sockets->connections);
    VEC_FREE(&sockets->unused);
    VEC_FREE(&sockets->tables);
    map_free(&sockets->table_owners);
    map_free(&sockets->handles);
    map_free(&sockets->identities);
}
