/* A connect begins in its caller, before it has a local port, and ends in whatever task the answer
 * interrupts. The socket's address ties the two. The kernel's own text leaves that out, and there
 * the peer's port and the order must do.
 *
 * A program that gives a connect up closes the socket first, so an attempt outlives its connection.
 */
#include "track/sockets/connects.h"

#include <errno.h>
#include <string.h>

#include "track/sockets/chains.h"
#include "track/sockets/deliveries.h"
#include "track/sockets/endpoints.h"
#include "track/sockets/identities.h"
#include "track/sockets/pauses.h"

#define ATTEMPTS_MAX 1024
/* A connect that the program drops sooner than this has not timed out, and was only not needed. */
#define TIME_OUT_MIN (5 * MILLISECOND)
/* The kernel ends a handshake during the close that gives it up. */
#define CLOSE_LAG_MAX SECOND

static void drop(struct sockets *sockets, struct attempt *attempt)
{
    if (!attempt)
        return;
    chains_release(attempt->chain);
    const size_t after = (size_t)(sockets->attempts.items + --sockets->attempts.count - attempt);
    memmove(attempt, attempt + 1, after * sizeof *attempt);
}

static struct attempt *attempt_of(const struct sockets *sockets,
                                  const struct connection *connection)
{
    for (size_t i = sockets->attempts.count; i-- > 0;)
        if (sockets->attempts.items[i].number == connection->number)
            return &sockets->attempts.items[i];
    return NULL;
}

/* NULL once it has been closed. */
static struct connection *connection_of(const struct sockets *sockets,
                                        const struct attempt *attempt)
{
    struct connection *connection = sockets->connections.items[attempt->connection];
    return connection->number == attempt->number ? connection : NULL;
}

static struct attempt describe(struct sockets *sockets, const struct task *task,
                               struct connection *connection)
{
    const struct outgoing *outgoing = &connection->outgoing;
    return (struct attempt){.start = outgoing->call.start,
                            .connection = connection->id,
                            .number = connection->number,
                            .made_for = outgoing->made_for,
                            .chain = outgoing->chain,
                            .thread = task->id,
                            .peer = endpoints_of(sockets, task, connection),
                            .remote_port = connection->remote_port,
                            .is_certain = outgoing->certain};
}

void connects_begin(struct sockets *sockets, const struct task *task, struct connection *connection,
                    uint32_t handle)
{
    const bool may_end =
        trace_saw(sockets->trace, CAPABILITY_TCP_STATES) || !trace_is_recording(sockets->trace);
    if (!may_end || connection->outgoing.state != CALL_STATE_CONNECTING)
        return;
    for (size_t i = sockets->attempts.count; i-- > 0;) {
        struct attempt *old = &sockets->attempts.items[i];
        const bool is_stale = old->closed && sockets->now - old->closed > CLOSE_LAG_MAX;
        const bool is_replaced =
            old->number == connection->number || (handle && old->handle == handle);
        if (is_stale || is_replaced || old->start < sockets->trusted_from)
            drop(sockets, old);
    }
    if (sockets->attempts.count == ATTEMPTS_MAX)
        drop(sockets, sockets->attempts.items);
    VEC_PUSH(&sockets->attempts, describe(sockets, task, connection));
    VEC_LAST(&sockets->attempts)->handle = handle;
    connection->outgoing.chain->holders++;
}

/* Handshakes end in the order in which they began, but for those that are stuck or given up. */
static int likelihood(const struct sockets *sockets, const struct attempt *attempt,
                      enum tcp_step step)
{
    const nanos round_trip = trace_endpoint(sockets->trace, attempt->peer)->round_trip;
    const bool is_stuck = round_trip && sockets->now - attempt->start > 2 * round_trip + PAUSE_MIN;
    if (attempt->closed)
        return step == TCP_STEP_CONNECT_FAILED ? 3 : 0;
    return is_stuck == (step == TCP_STEP_SYN_RESENT) ? 2 : 1;
}

/* With no address to go by, it takes the oldest of the likeliest. If that was a choice, all that it
 * chose among become ambiguous. */
static struct attempt *find(const struct sockets *sockets, const struct tcp_facts *facts)
{
    struct attempt *best = NULL;
    VEC_EACH (attempt, &sockets->attempts) {
        const bool has_addresses = attempt->handle && facts->handle;
        const bool is_same = has_addresses
                                 ? attempt->handle == facts->handle
                                 : attempt->local_port && attempt->local_port == facts->local_port;
        if (attempt->remote_port == facts->remote_port && is_same)
            return attempt;
    }
    VEC_EACH (attempt, &sockets->attempts) {
        const bool is_another = (attempt->handle && facts->handle) || attempt->local_port;
        if (attempt->remote_port != facts->remote_port || is_another)
            continue;
        if (best)
            best->is_ambiguous = attempt->is_ambiguous = true;
        if (!best ||
            likelihood(sockets, attempt, facts->step) > likelihood(sockets, best, facts->step))
            best = attempt;
    }
    return best;
}

static void succeed(struct sockets *sockets, const struct attempt *attempt, uint16_t local_port)
{
    struct connection *connection = connection_of(sockets, attempt);
    struct endpoint *peer = &sockets->trace->endpoints.items[attempt->peer];
    if (!connection)
        return;
    deliveries_add_sure(&connection->delivery,
                        attempt->resends ? NETWORK_SYN_RESENT : NETWORK_CONNECT, attempt->start,
                        sockets->now, attempt->resends);
    const nanos handshake = sockets->now - attempt->start;
    /* A thread that loses its CPU inside the call makes a handshake seem long, but not every one.
     */
    if (!attempt->resends && (!peer->round_trip || handshake < peer->round_trip))
        peer->round_trip = handshake;
    if (attempt->is_ambiguous || connection->key)
        return;
    connection->delivery.is_fresh = true;
    connection->local_port = local_port;
    map_put(&sockets->identities, IDENTITY_PORTS,
            ports_identity(local_port, connection->remote_port), connection->id);
}

static void fail(struct sockets *sockets, const struct attempt *attempt, enum network_wait wait)
{
    struct connection *connection = connection_of(sockets, attempt);
    struct connection *served = sockets_open_request(sockets, attempt->made_for);
    const struct segment failure = {attempt->start,
                                    MAX(sockets->now, attempt->start + 1),
                                    .count = attempt->resends,
                                    .thread = attempt->thread,
                                    .peer = attempt->peer,
                                    .kind = SEGMENT_NETWORK,
                                    .wait = wait,
                                    .inferred = !attempt->is_certain};
    if (connection)
        deliveries_add_sure(&connection->delivery, wait, failure.start, failure.end, failure.count);
    if (served && !served->request.answered)
        segments_add(&served->request.segments, &failure);
    else if (!connection)
        chains_add(sockets, attempt->chain, &failure);
    pauses_on_failure(sockets, &failure);
}

/* Only a refusal ends a handshake early in an interrupt, or at once within one machine. A socket
 * that has no port yet has failed here, before any SYN. */
static void take_failure(struct sockets *sockets, const struct attempt *attempt,
                         const struct event *event)
{
    const bool is_long = sockets->now - attempt->start >= TIME_OUT_MIN;
    const bool was_given_up = attempt->closed || (event->context == CONTEXT_TASK && is_long);
    if (attempt->resends || (was_given_up && is_long))
        fail(sockets, attempt, NETWORK_TIMED_OUT);
    else if (!was_given_up && event->tcp.local_port)
        fail(sockets, attempt, NETWORK_REFUSED);
}

void connects_take(struct sockets *sockets, const struct event *event)
{
    const struct tcp_facts *facts = &event->tcp;
    struct attempt *attempt = find(sockets, facts);
    if (!attempt)
        return;
    if (facts->step == TCP_STEP_SYN_RESENT) {
        attempt->resends++;
        attempt->local_port = facts->local_port;
        return;
    }
    if (facts->step == TCP_STEP_CONNECTED)
        succeed(sockets, attempt, facts->local_port);
    else
        take_failure(sockets, attempt, event);
    drop(sockets, attempt);
}

/* Without the kernel's events, and for a Unix socket, the call's result is all that there is. */
void connects_on_result(struct sockets *sockets, const struct task *task,
                        struct connection *connection, int64_t result)
{
    const bool has_failed = result == -ECONNREFUSED || result == -ETIMEDOUT;
    if (has_failed && !connection->delivery.waits.count) {
        const struct attempt attempt = describe(sockets, task, connection);
        fail(sockets, &attempt, result == -ETIMEDOUT ? NETWORK_TIMED_OUT : NETWORK_REFUSED);
    }
    if (has_failed || result == 0)
        drop(sockets, attempt_of(sockets, connection));
}

nanos connects_on_first_send(struct sockets *sockets, const struct connection *connection)
{
    const struct segments *waits = &connection->delivery.waits;
    drop(sockets, attempt_of(sockets, connection));
    return waits->count && network_wait_is_connect(waits->items->wait) ? waits->items->end : 0;
}

void connects_on_close(struct sockets *sockets, const struct connection *connection)
{
    struct attempt *attempt = attempt_of(sockets, connection);
    if (attempt)
        attempt->closed = sockets->now;
}

void connects_on_end(struct sockets *sockets, struct connection *connection)
{
    const struct attempt *attempt = attempt_of(sockets, connection);
    if (attempt && attempt->resends)
        deliveries_add_sure(&connection->delivery, NETWORK_TIMED_OUT, attempt->start, sockets->now,
                            attempt->resends);
}

bool connects_is_pending(const struct sockets *sockets, const struct connection *connection)
{
    const bool would_show =
        sockets->sees_tcp_states || trace_saw(sockets->trace, CAPABILITY_TCP_STATES);
    const struct attempt *attempt = would_show ? attempt_of(sockets, connection) : NULL;
    return attempt && attempt->start >= sockets->trusted_from;
}

void connects_free(struct sockets *sockets)
{
    VEC_EACH (attempt, &sockets->attempts)
        chains_release(attempt->chain);
    VEC_FREE(&sockets->attempts);
}
