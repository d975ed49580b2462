/* UDP has no handshake, no arrivals and no end, so a call over it is only this:
 *
 *     connect | send A and AAAA | poll | read | poll ... its time limit | send again | poll | read
 *               '------------------- one call, which timed out -------'   '---- the next call ----'
 *
 * A connect only chooses the peer: resolvers also make some to compare routes, and send nothing.
 * Much that is sent gets no answer by design, such as metrics and logs. So a datagram is awaited
 * only if it goes to a name server, or to a peer that has answered before.
 *
 * An event loop may ask for all its requests on one socket, as c-ares and nginx do, and the answers
 * may come in any order. So each request keeps when it asked, for the answer that it later claims.
 *
 * Invariant: `owed` counts the datagrams of the connection's latest calls that have no answer. */
#include "track/sockets/datagrams.h"

#include <string.h>

#include "track/sockets/connections.h"
#include "track/sockets/endpoints.h"
#include "track/sockets/peer_calls.h"

#define FIRST_UNPRIVILEGED_PORT 1024

/* A server answers its clients with the same call as a client asks with. */
static bool is_question(const struct socket_thread *thread, const struct socket_facts *facts,
                        bool may_have_been_read)
{
    if (facts->local_port < FIRST_EPHEMERAL_PORT)
        return facts->remote_port < FIRST_UNPRIVILEGED_PORT &&
               facts->local_port >= FIRST_UNPRIVILEGED_PORT;
    return facts->remote_port < FIRST_EPHEMERAL_PORT || !may_have_been_read || thread->unanswered;
}

static void aim(struct sockets *sockets, const struct task *task, struct connection *connection,
                const struct socket_facts *route)
{
    connection->transport = TRANSPORT_UDP;
    connection->datagrams.local_port = route->local_port;
    connection->remote_port = route->remote_port;
    connection->endpoint = endpoints_at(sockets, task, route->remote_host, route->remote_port);
}

/* Only a call's first route is its own. Later ones are those of a tunnel, or of a translated
 * address, and so is any that a connected socket seems to need. */
struct connection *datagrams_on_route(struct sockets *sockets, const struct task *task,
                                      const struct socket_facts *facts)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    const enum call_action action = task->call.name ? task->call.action : ACTION_NONE;
    const int32_t descriptor = (int32_t)task->call.first;
    if (action != ACTION_CONNECT && action != ACTION_SEND) {
        thread->route = *facts;
        thread->is_route_unused = true;
        return NULL;
    }
    if (thread->is_routed)
        return NULL;
    thread->is_routed = true;
    struct connection *connection = connections_at(sockets, task, descriptor);
    const bool is_new = action == ACTION_CONNECT
                            ? connection && !connection->endpoint
                            : !connection && is_question(thread, facts, thread->sends_on.was_read);
    const bool sends_anywhere = connection && connection->datagrams.is_unconnected;
    if (!is_new && !sends_anywhere)
        return NULL;
    if (action == ACTION_CONNECT)
        peer_calls_withdraw_connect(sockets, task, connection);
    else if (is_new)
        connection = connections_open(sockets, task, descriptor, SOCKET_CALLING);
    aim(sockets, task, connection, facts);
    connection->datagrams.is_unconnected = action == ACTION_SEND;
    return action == ACTION_SEND ? connection : NULL;
}

/* A route that no call was seen to need is that of the thread's next datagram. Nothing says when a
 * socket is closed, but a new one with its handle has another port. */
void datagrams_before_bare_send(struct sockets *sockets, const struct task *task,
                                int32_t descriptor, const struct event *event)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    const bool names_peer = event->socket.remote_port;
    const struct socket_facts *route = names_peer ? &event->socket : &thread->route;
    struct connection *connection = connections_at(sockets, task, descriptor);
    if (!names_peer && !thread->is_route_unused)
        return;
    thread->is_route_unused = false;
    sockets->now = event->time;
    if (!connection || connection->datagrams.local_port != route->local_port) {
        if (connection && connection->role == SOCKET_CALLING)
            connection->outgoing.needs_no_answer = true;
        connections_bind(sockets, task, descriptor, NULL);
        if (!is_question(thread, route, true))
            return;
        connection = connections_open(sockets, task, descriptor, SOCKET_CALLING);
    }
    aim(sockets, task, connection, route);
}

reason_id datagrams_reason_of_resolver(struct sockets *sockets, const struct task *task)
{
    struct trace *trace = sockets->trace;
    const struct socket_facts *route = &sockets_thread(sockets, task->id)->route;
    if (!route->remote_port ||
        !stack_hints_of(sockets->stack_hints, trace, task->open.stack).in_resolver)
        return 0;
    const endpoint_id server = endpoints_at(sockets, task, route->remote_host, route->remote_port);
    return reasons_add(&trace->reasons,
                       (struct reason){REASON_DNS, .subject = trace_endpoint(trace, server)->name});
}

static bool answers(const struct sockets *sockets, endpoint_id peer)
{
    const struct trace *trace = sockets->trace;
    const char *address = names_text(&trace->names, trace_endpoint(trace, peer)->name);
    return peer && (sockets->use.items[peer].answers_datagrams ||
                    reason_of_answer_from(address) == REASON_DNS);
}

void datagrams_on_sent(struct sockets *sockets, const struct task *task,
                       struct connection *connection, int64_t result)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    struct datagrams *datagrams = &connection->datagrams;
    const bool is_unrouted = datagrams->is_unconnected && !thread->is_routed;
    if (result <= 0 || is_unrouted)
        return;
    const bool sends_several =
        strcmp(names_text(&sockets->trace->names, task->call.name), "sendmmsg") == 0;
    if (datagrams->timed_out)
        datagrams->owed = 0;
    datagrams->timed_out = false;
    datagrams->owed += sends_several ? (uint32_t)MIN(result, UINT16_MAX) : 1;
    connection->outgoing.needs_no_answer = !answers(sockets, connection->endpoint);
    if (connection->outgoing.needs_no_answer)
        return;
    thread->awaits_datagram = connection->id;
    struct connection *served = sockets_open_request(sockets, thread->current);
    if (served && !thread->released && !served->request.asked.time)
        served->request.asked =
            (struct question){connection->outgoing.last_send, connection->endpoint};
}

bool datagrams_take_unasked(struct sockets *sockets, const struct task *task,
                            struct connection *connection)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    const struct outgoing *outgoing = &connection->outgoing;
    if (connection->transport != TRANSPORT_UDP)
        return false;
    if (!connection->datagrams.owed)
        return true;
    thread->awaits_datagram = --connection->datagrams.owed ? connection->id : 0;
    if (connection->endpoint)
        sockets->use.items[connection->endpoint].answers_datagrams = true;
    /* The answer may have lain there for as long as the sender has been too busy to look. */
    const nanos looked = MAX(outgoing->last_send, thread->last_looked);
    if (outgoing->call.thread == task->id && thread->slept < looked)
        connection->unread = (struct arrival){.time = looked};
    return false;
}

void datagrams_on_time_out(struct sockets *sockets, struct task *task)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    struct connection *connection = sockets->connections.items[thread->awaits_datagram];
    /* An event loop's time limit may be anybody's. */
    if (thread->slept < thread->call_began || task->call.family == CALL_EPOLL)
        return;
    thread->awaits_datagram = 0;
    if (!connection || connection->transport != TRANSPORT_UDP || !connection->datagrams.owed)
        return;
    connection->datagrams.timed_out = true;
    VEC_EACH (wait, &task->held)
        if (wait->state == STATE_WAITING && wait->start >= thread->call_began && !wait->reason)
            wait->reason = endpoints_reason(sockets, connection);
    peer_calls_on_time_out(sockets, task, connection);
}
