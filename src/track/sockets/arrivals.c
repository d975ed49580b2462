#include "track/sockets/arrivals.h"

#include "track/sockets/connections.h"
#include "track/sockets/endpoints.h"
#include "track/sockets/listeners.h"
#include "track/sockets/messages.h"
#include "track/sockets/network.h"
#include "track/sockets/unmatched.h"

/* Within one machine, data mostly arrives while its sender is still in the call that sends it. But
 * any packet may arrive on top of any task, so the ports must be those of the task's own socket.
 * Returns that task; or NULL. */
static const struct task *sender_of(struct sockets *sockets, const struct event *event)
{
    const struct task *task = tasks_find_if_real(sockets->tasks, event->tid);
    if (!task || !task->call.name)
        return NULL;
    const struct sending_socket own = sockets_thread(sockets, task->id)->sends_on;
    const struct socket_facts *facts = &event->socket;
    if (facts->is_unix)
        return own.connection && !own.remote_port ? task : NULL;
    const bool is_from_there = !own.local_port || own.local_port == facts->remote_port;
    return own.connection && own.remote_port == facts->local_port && is_from_there ? task : NULL;
}

/* A connect to a Unix socket shows as an arrival on the one that listens. */
static void note_far_end(struct sockets *sockets, const struct task *sender,
                         const struct socket_facts *facts)
{
    struct connection *connection =
        sockets->connections.items[sockets_thread(sockets, sender->id)->sends_on.connection];
    if (connection->role != SOCKET_CALLING || facts->establishes)
        return;
    connection->is_unix = facts->is_unix;
    if (sender->call.action != ACTION_CONNECT) {
        connection->far_key = facts->key;
    } else if (facts->is_unix && !connection->key) {
        connection->peer_key = facts->key;
        connection->endpoint = map_get(&sockets->unix_peers, 0, connection->peer_key);
    }
}

static struct connection *addressee(struct sockets *sockets, const struct socket_facts *facts)
{
    struct connection *connection =
        identities_find(sockets, facts->is_unix ? IDENTITY_UNIX_KEY : IDENTITY_TCP_KEY, facts->key);
    if (connection || facts->is_unix)
        return connection;
    connection = identities_find(sockets, IDENTITY_PORTS,
                                 ports_identity(facts->local_port, facts->remote_port));
    if (connection)
        connections_set_key(sockets, connection, facts);
    return connection;
}

/* A source that cannot afford to watch arrivals learns of each from the socket, when it is read. */
static bool is_told_afterwards(const struct event *arrival)
{
    return arrival->cpu == CPU_UNKNOWN && arrival->tid == TID_UNKNOWN;
}

/* Such a source sees a send only as it returns, which is after its data has arrived. The thread
 * that has the request must be running then, if it is the sender. */
static bool is_being_answered(const struct sockets *sockets, const struct request *request)
{
    return request->serial &&
           task_is(sockets->tasks->all.items[request->job.thread], STATE_RUNNING);
}

/* The kernel may also deliver an answer later, in another task. Its ports then lead to the request.
 */
static struct arrival describe(struct sockets *sockets, const struct event *event,
                               const struct task *sender)
{
    const struct socket_facts *facts = &event->socket;
    struct socket_thread *thread = sender ? sockets_thread(sockets, sender->id) : NULL;
    if (thread && thread->answering.serial) {
        const struct connection *served = sockets->connections.items[thread->answering.connection];
        thread->delivered = event->time;
        return (struct arrival){event->time, sender->id, .service = served->endpoint};
    }
    const struct connection *far = identities_find(
        sockets, IDENTITY_KEYED_PORTS, ports_identity(facts->remote_port, facts->local_port));
    if (!far || far->role != SOCKET_SERVED)
        return (struct arrival){.time = event->time};
    if (far->request.answered ||
        (is_told_afterwards(event) && is_being_answered(sockets, &far->request)))
        return (struct arrival){event->time, far->request.job.thread, .service = far->endpoint};
    return (struct arrival){.time = event->time};
}

static reason_id reason_of_address(struct sockets *sockets, const struct socket_facts *facts)
{
    const endpoint_id known =
        endpoints_service_on_host(sockets, facts->host_digest, facts->local_port);
    const endpoint_id service =
        known ? known : endpoints_service_on_port(sockets, facts->local_port);
    const struct reason reason = {.kind = service ? REASON_CLIENT : REASON_NONE,
                                  .subject = trace_endpoint(sockets->trace, service)->name};
    return reasons_add(&sockets->trace->reasons, reason);
}

static void note_unread(struct connection *connection, struct arrival arrival, uint16_t length)
{
    /* What came before a call was sent is not its answer. */
    const bool is_stale = connection->role == SOCKET_CALLING &&
                          connection->unread.time < connection->outgoing.last_send;
    if (!connection->unread.time || is_stale)
        connection->unread = arrival;
    if (connection->role == SOCKET_SERVED)
        messages_add_packet(&connection->unread_packets, arrival.time, length);
}

void arrivals_take(struct sockets *sockets, const struct event *event)
{
    struct connection *connection =
        event->socket.establishes ? NULL : addressee(sockets, &event->socket);
    sockets->sees_tcp_data |= !event->socket.is_unix && !event->socket.establishes;
    const struct task *sender = sender_of(sockets, event);
    if (sender)
        note_far_end(sockets, sender, &event->socket);
    struct arrival arrival = describe(sockets, event, sender);
    if (is_told_afterwards(event))
        arrival.time = MAX(arrival.time - event->socket.age_us * MICROSECOND, 1);
    else
        arrival.sent = event->socket.sent;
    arrival.round_trip_ms = event->socket.round_trip_ms;
    if (event->socket.establishes)
        listeners_on_established(sockets, &event->socket);
    if (connection) {
        network_on_arrival(sockets, connection, arrival, event->socket.length);
        note_unread(connection, arrival, event->socket.length);
    } else {
        unmatched_keep(sockets, &event->socket, arrival);
    }
    if (event->cpu >= CPU_LIMIT)
        return;
    while (sockets->last_arrivals.count <= event->cpu)
        VEC_PUSH(&sockets->last_arrivals, (struct last_arrival){0});
    const reason_id reason = connection ? endpoints_reason(sockets, connection)
                                        : reason_of_address(sockets, &event->socket);
    sockets->last_arrivals.items[event->cpu] =
        (struct last_arrival){event->time, event->tid, event->context, reason, sender != NULL};
}

/* NULL if the wake-up does not directly follow one. */
static struct last_arrival *arrival_before(const struct sockets *sockets,
                                           const struct event *waking)
{
    if (waking->cpu >= sockets->last_arrivals.count)
        return NULL;
    struct last_arrival *last = &sockets->last_arrivals.items[waking->cpu];
    const bool is_same_place = last->tid == waking->tid && last->context == waking->context;
    return is_same_place && waking->time - last->time <= WAKE_LAG_MAX ? last : NULL;
}

reason_id arrivals_explain(struct sockets *sockets, const struct event *waking)
{
    struct last_arrival *last = arrival_before(sockets, waking);
    if (!last)
        return 0;
    const reason_id reason = last->reason;
    last->reason = 0;
    return reason;
}

bool arrivals_were_sent_by(struct sockets *sockets, const struct task *task,
                           const struct event *waking)
{
    if (!task->call.name)
        return false;
    const struct socket_thread *thread = sockets_thread(sockets, task->id);
    const struct last_arrival *last = arrival_before(sockets, waking);
    /* A close has no arrival, and some traces have none at all. Where they do not even say which
     * descriptors are sockets, one that is both read and written is taken for one. */
    const bool is_socket = thread->sends_on.connection || task->call.family == CALL_SEND ||
                           (thread->sends_on.was_read && !sockets->ties_reads);
    if (!last)
        return is_socket;
    const bool is_undescribed = !thread->sends_on.remote_port && task->call.family == CALL_SEND;
    return last->was_sent_by_task || is_undescribed;
}
