#include "track/sockets/roles.h"

#include "track/sockets/connections.h"
#include "track/sockets/connects.h"
#include "track/sockets/endpoints.h"
#include "track/sockets/ledger.h"

/* One that was found open when the recording began, perhaps in several processes. */
static struct connection *older_connection(struct sockets *sockets, const struct task *task,
                                           const struct socket_facts *facts)
{
    struct connection *connection = identities_find(sockets, IDENTITY_INODE, facts->key);
    if (connection) {
        connections_bind(sockets, task, facts->descriptor, connection);
        return connection;
    }
    connection = connections_open(sockets, task, facts->descriptor, facts->role);
    connection->inode = facts->key;
    connection->last_thread = 0;
    connection->known_since = sockets->now;
    connection->is_unix = facts->is_unix;
    connection->transport = facts->transport;
    connection->local_port = facts->local_port;
    connection->remote_port = facts->remote_port;
    map_put(&sockets->identities, IDENTITY_INODE, facts->key, connection->id);
    if (facts->remote_port)
        map_put(&sockets->identities, IDENTITY_PORTS,
                ports_identity(facts->local_port, facts->remote_port), connection->id);
    return connection;
}

void roles_describe(struct sockets *sockets, const struct task *task,
                    const struct socket_facts *facts)
{
    const enum call_action action = task->call.name ? task->call.action : ACTION_NONE;
    const bool of_call = facts->descriptor == DESCRIPTOR_OF_CALL;
    const int32_t descriptor = of_call ? (int32_t)task->call.first : facts->descriptor;
    const bool has_descriptor = !of_call || action == ACTION_LISTEN || action == ACTION_CONNECT;
    struct connection *connection = NULL;
    if (facts->key && !of_call)
        connection = older_connection(sockets, task, facts);
    else if (has_descriptor && facts->role == SOCKET_LISTENING)
        connection = connections_open(sockets, task, descriptor, SOCKET_LISTENING);
    else if (has_descriptor)
        connection = connections_at(sockets, task, descriptor);

    const endpoint_id service =
        facts->role == SOCKET_CALLING ? 0 : endpoints_add_service(sockets, task, facts);
    if (!connection || connection->role != facts->role)
        return;
    if (facts->role != SOCKET_CALLING) {
        connection->endpoint = service;
        return;
    }
    endpoints_name_peer(sockets, connection,
                        endpoints_at(sockets, task, facts->remote_host, facts->remote_port));
    if (of_call && !connection->key) {
        connection->remote_port = facts->remote_port;
        sockets_thread(sockets, task->id)->sends_on.remote_port = facts->remote_port;
        connects_begin(sockets, task, connection, facts->handle);
    }
}

void roles_on_accept(struct sockets *sockets, const struct task *task, int32_t descriptor)
{
    const int32_t listening = (int32_t)task->call.first;
    if (descriptor == listening)
        return;
    struct connection *listener = connections_at(sockets, task, listening);
    if (!listener || listener->role != SOCKET_LISTENING)
        listener = connections_open(sockets, task, listening, SOCKET_LISTENING);
    const struct connection accepting = *listener;
    struct connection *connection = connections_open(sockets, task, descriptor, SOCKET_SERVED);
    const struct socket_thread *thread = sockets_thread(sockets, task->id);
    connection->endpoint = accepting.endpoint;
    connection->listener = accepting.id;
    connection->known_since = accepting.known_since;
    connection->listener_number = accepting.number;
    connection->listener_descriptor = listening;
    connection->accepted = sockets->now;
    connection->idle_since = thread->woken ? thread->woken : sockets->now;
    if (accepting.endpoint) {
        sockets->use.items[accepting.endpoint].acceptor = task->id;
        sockets->use.items[accepting.endpoint].accepted = sockets->now;
    }
}

/* For a connection that was neither accepted nor made in the trace, nor described by it. */
static enum socket_role infer_role(struct sockets *sockets, const struct task *task,
                                   const struct socket_facts *facts)
{
    if (endpoints_service_at(sockets, task, facts))
        return SOCKET_SERVED;
    const bool ephemeral_here = facts->local_port >= FIRST_EPHEMERAL_PORT;
    const bool ephemeral_there = facts->remote_port >= FIRST_EPHEMERAL_PORT;
    if (ephemeral_here != ephemeral_there)
        return ephemeral_there ? SOCKET_SERVED : SOCKET_CALLING;
    /* Only a service has several connections at one address. */
    const uint32_t other = map_get(&sockets->local_addresses, facts->local_host, facts->local_port);
    if (other && other != facts->remote_port)
        return SOCKET_SERVED;
    if (facts->remote_port)
        map_put(&sockets->local_addresses, facts->local_host, facts->local_port,
                facts->remote_port);
    return SOCKET_UNKNOWN;
}

static void learn_addresses(struct sockets *sockets, const struct task *task,
                            struct connection *connection, const struct socket_facts *facts)
{
    if (connection->role == SOCKET_UNKNOWN)
        connection->role = infer_role(sockets, task, facts);
    if (connection->role == SOCKET_CALLING) {
        connection->endpoint = endpoints_at(sockets, task, facts->remote_host, facts->remote_port);
    } else if (connection->role == SOCKET_SERVED) {
        const endpoint_id known = endpoints_service_at(sockets, task, facts);
        endpoints_name_service(sockets, connection,
                               known ? known : endpoints_add_service(sockets, task, facts));
        /* Its accept was seen only to return, so only now is it known which service that was. */
        if (connection->listener_descriptor < 0 && connection->endpoint) {
            sockets->use.items[connection->endpoint].acceptor = task->id;
            sockets->use.items[connection->endpoint].accepted = sockets->now;
        }
    }
}

/* What a descriptor was known to lead to may have been closed unseen. */
static bool may_be(const struct connection *connection, const struct socket_facts *facts)
{
    if (!connection || connection->key || connection->role == SOCKET_LISTENING ||
        connection->transport == TRANSPORT_UDP)
        return false;
    return !connection->inode || (connection->local_port == facts->local_port &&
                                  connection->remote_port == facts->remote_port);
}

struct connection *roles_on_received(struct sockets *sockets, const struct task *task,
                                     int32_t descriptor, const struct socket_facts *facts)
{
    /* One that was opened while calls were not traced has had no descriptor yet. */
    struct connection *handled =
        facts->handle ? connections_at(sockets, task, descriptor_of_handle(facts->handle)) : NULL;
    if (may_be(handled, facts))
        connections_bind(sockets, task, descriptor, handled);
    struct connection *connection = connections_at(sockets, task, descriptor);
    struct connection *keyed =
        identities_find(sockets, facts->is_unix ? IDENTITY_UNIX_KEY : IDENTITY_TCP_KEY, facts->key);
    /* The kernel reuses a Unix socket's key, so a newer connection has the better claim to it. */
    const bool is_reused = facts->is_unix && may_be(connection, facts);
    if (keyed && !is_reused) {
        connection = keyed;
        connections_bind(sockets, task, descriptor, connection);
    } else if (may_be(connection, facts)) {
        connections_set_key(sockets, connection, facts);
    } else if (facts->is_unix) {
        connections_bind(sockets, task, descriptor, NULL);
        return NULL;
    } else {
        connection = connections_open(sockets, task, descriptor, SOCKET_UNKNOWN);
        learn_addresses(sockets, task, connection, facts);
        connections_set_key(sockets, connection, facts);
    }
    if (!connection->endpoint && !facts->is_unix)
        learn_addresses(sockets, task, connection, facts);
    if (connection != keyed)
        ledger_note_connection(sockets, connection);
    return connection;
}
