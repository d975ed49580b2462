#include "track/sockets/arrivals.h"

#include "track/sockets/connections.h"
#include "track/sockets/endpoints.h"
#include "track/sockets/unmatched.h"

/* The kernel wakes a socket's reader within microseconds of queueing its data. */
#define WAKE_LAG_MAX (100 * MICROSECOND)

/* A connect to a Unix socket shows as an arrival on the one that listens. */
static void note_unix_peer(struct sockets *sockets, const struct event *event)
{
    const struct task *task = event->tid > TID_IDLE ? tasks_find(sockets->tasks, event->tid) : NULL;
    struct connection *connection = task && task->call.name && task->call.action == ACTION_CONNECT
                                        ? connections_at(sockets, task, (int32_t)task->call.first)
                                        : NULL;
    if (!connection || connection->key || connection->role != SOCKET_CALLING)
        return;
    connection->is_unix = true;
    connection->peer_key = event->socket.key;
    connection->endpoint = map_get(&sockets->unix_peers, 0, connection->peer_key);
}

static struct connection *addressee(struct sockets *sockets, const struct socket_facts *facts)
{
    struct connection *connection = connections_find(
        sockets, facts->is_unix ? IDENTITY_UNIX_KEY : IDENTITY_TCP_KEY, facts->key);
    if (connection || facts->is_unix)
        return connection;
    connection = connections_find(sockets, IDENTITY_PORTS,
                                  ports_identity(facts->local_port, facts->remote_port));
    if (connection)
        connections_set_key(sockets, connection, facts);
    return connection;
}

/* Within one machine, data arrives while its sender is still in the call that sends it. */
static struct arrival describe(struct sockets *sockets, const struct event *event)
{
    const struct task *task = event->tid > TID_IDLE ? tasks_find(sockets->tasks, event->tid) : NULL;
    if (!task || !task->call.name || task->call.action == ACTION_NONE)
        return (struct arrival){.time = event->time};
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    const struct connection *served = sockets_open_request(sockets, thread->answering);
    if (!served || (served->key && served->remote_port != event->socket.local_port))
        return (struct arrival){.time = event->time};
    thread->delivered = event->time;
    return (struct arrival){event->time, task->id, served->endpoint};
}

static reason_id reason_of_port(struct sockets *sockets, uint16_t port)
{
    const endpoint_id service = endpoints_service_on_port(sockets, port);
    const struct reason reason = {.kind = service ? REASON_CLIENT : REASON_NONE,
                                  .subject = trace_endpoint(sockets->trace, service)->name};
    return reasons_add(&sockets->trace->reasons, reason);
}

static void note_unread(struct connection *connection, struct arrival arrival)
{
    /* Unread data that came before the answer is a pipelined request, or else a segment that was
     * sent twice and will never be read. Timing the next request from it could invent a slow one.
     */
    const bool overtakes = connection->role == SOCKET_SERVED && connection->unread.time &&
                           connection->unread.time < connection->request.send_began;
    connection->overtaken |= overtakes;
    if (!connection->unread.time || overtakes)
        connection->unread = arrival;
}

void arrivals_take(struct sockets *sockets, const struct event *event)
{
    struct connection *connection =
        event->socket.establishes ? NULL : addressee(sockets, &event->socket);
    sockets->sees_tcp_data |= !event->socket.is_unix && !event->socket.establishes;
    if (event->socket.is_unix)
        note_unix_peer(sockets, event);
    const struct arrival arrival = describe(sockets, event);
    if (connection)
        note_unread(connection, arrival);
    else
        unmatched_keep(sockets, &event->socket, arrival);
    if (event->cpu >= CPU_LIMIT)
        return;
    while (sockets->last_arrivals.count <= event->cpu)
        VEC_PUSH(&sockets->last_arrivals, (struct last_arrival){0});
    sockets->last_arrivals.items[event->cpu] =
        (struct last_arrival){event->time, event->tid, event->context,
                              connection ? endpoints_reason(sockets, connection)
                                         : reason_of_port(sockets, event->socket.local_port)};
}

reason_id arrivals_explain(struct sockets *sockets, const struct event *waking)
{
    if (waking->cpu >= sockets->last_arrivals.count)
        return 0;
    struct last_arrival *last = &sockets->last_arrivals.items[waking->cpu];
    if (last->tid != waking->tid || last->context != waking->context ||
        waking->time - last->time > WAKE_LAG_MAX)
        return 0;
    const reason_id reason = last->reason;
    last->reason = 0;
    return reason;
}
