#include "track/sockets/network.h"

#include "track/sockets/closings.h"
#include "track/sockets/connects.h"
#include "track/sockets/deliveries.h"
#include "track/sockets/identities.h"
#include "track/sockets/listeners.h"

/* A peer sends about this much at once, and then has to wait for our ACK. */
#define BURST_BYTES_MIN 10000

static struct connection *connection_at(const struct sockets *sockets, uint16_t local,
                                        uint16_t remote)
{
    const uint64_t ports = ports_identity(local, remote);
    struct connection *keyed = identities_find(sockets, IDENTITY_KEYED_PORTS, ports);
    return keyed ? keyed : identities_find(sockets, IDENTITY_PORTS, ports);
}

static struct connection *connection_with_key(const struct sockets *sockets,
                                              const struct tcp_facts *facts)
{
    struct connection *keyed = identities_find(sockets, IDENTITY_TCP_KEY, facts->key);
    const uint64_t ports = ports_identity(facts->local_port, facts->remote_port);
    return keyed ? keyed : identities_find(sockets, IDENTITY_PORTS, ports);
}

static void take_ack(struct sockets *sockets, const struct event *event)
{
    struct connection *connection = connection_with_key(sockets, &event->tcp);
    if (connection)
        deliveries_on_ack(sockets, &connection->delivery, &event->tcp);
    if (event->cpu >= CPU_LIMIT)
        return;
    while (sockets->last_acks.count <= event->cpu)
        VEC_PUSH(&sockets->last_acks, 0);
    sockets->last_acks.items[event->cpu] = connection ? connection->id : 0;
}

void network_on_wake(struct sockets *sockets, const struct event *waking)
{
    const connection_id id =
        waking->cpu < sockets->last_acks.count ? sockets->last_acks.items[waking->cpu] : 0;
    struct delivery *delivery = id ? &sockets->connections.items[id]->delivery : NULL;
    const bool may_be_by_ack = waking->context != CONTEXT_HARDIRQ;
    if (delivery && may_be_by_ack && waking->time - delivery->last_ack <= WAKE_LAG_MAX)
        delivery->woke_at = delivery->last_ack;
}

/* The peer is on this machine, and is sending its answer again. When it first sent that is not
 * seen, so only the least that it can have waited is counted. */
static void take_resend_of_peer(const struct sockets *sockets, struct connection *calling)
{
    const struct outgoing *outgoing = &calling->outgoing;
    struct delivery *delivery = &calling->delivery;
    const nanos silent_since = MAX(outgoing->last_send, outgoing->last_part);
    if (outgoing->state != CALL_STATE_SENT || outgoing->last_part ||
        sockets->now - silent_since < RESEND_TIME_OUT_MIN)
        return;
    const nanos start =
        delivery->has_lost_data ? delivery->sure_until : sockets->now - RESEND_TIME_OUT_MIN;
    deliveries_add_sure(delivery, NETWORK_RESENT, start, sockets->now, 1);
    delivery->has_lost_data = true;
}

static void take_step_of_delivery(struct sockets *sockets, const struct tcp_facts *facts)
{
    struct connection *connection = connection_at(sockets, facts->local_port, facts->remote_port);
    struct closing *closing =
        connection ? NULL
                   : closings_find(sockets, ports_identity(facts->local_port, facts->remote_port));
    struct connection *far = connection_at(sockets, facts->remote_port, facts->local_port);
    if (facts->step == TCP_STEP_RESENT && far && far->role == SOCKET_CALLING)
        take_resend_of_peer(sockets, far);
    if (!connection && !closing)
        return;
    struct delivery *delivery = connection ? &connection->delivery : &closing->delivery;
    if (facts->step == TCP_STEP_FIN_QUEUED)
        delivery->fin_queued = sockets->now;
    else if (facts->step == TCP_STEP_FIN_ANSWERED)
        deliveries_on_fin_answered(delivery, sockets->now);
    else if (facts->step == TCP_STEP_LEFT)
        deliveries_on_left(delivery, sockets->now);
    else if (connection || delivery->fin_queued)
        deliveries_on_resend(delivery, sockets->now);
    if (closing && facts->step == TCP_STEP_FIN_ANSWERED)
        closings_emit(sockets, closing);
}

static void take_round_trip(struct sockets *sockets, const struct tcp_facts *facts)
{
    const struct connection *connection = connection_with_key(sockets, facts);
    const nanos round_trip = facts->round_trip_us * MICROSECOND;
    if (!connection || !connection->endpoint)
        return;
    struct endpoint *peer = &sockets->trace->endpoints.items[connection->endpoint];
    if (connection->role == SOCKET_SERVED)
        listeners_note_round_trip(sockets, connection->endpoint, round_trip);
    else if (!peer->round_trip || round_trip < peer->round_trip)
        peer->round_trip = round_trip;
}

void network_take(struct sockets *sockets, const struct event *event)
{
    switch (event->tcp.step) {
    case TCP_STEP_ACK:
        take_ack(sockets, event);
        break;
    case TCP_STEP_ACKS_UNSEEN:
        sockets->acks_seen_from = event->time;
        break;
    case TCP_STEP_CONNECTED:
    case TCP_STEP_CONNECT_FAILED:
        sockets->sees_tcp_states = true;
        connects_take(sockets, event);
        break;
    case TCP_STEP_SYN_RESENT:
        listeners_on_resent_syn(sockets, &event->tcp);
        connects_take(sockets, event);
        break;
    case TCP_STEP_RESENT:
    case TCP_STEP_LEFT:
    case TCP_STEP_FIN_QUEUED:
    case TCP_STEP_FIN_ANSWERED:
        take_step_of_delivery(sockets, &event->tcp);
        break;
    case TCP_STEP_ROUND_TRIP:
        take_round_trip(sockets, &event->tcp);
        break;
    case TCP_STEP_OVERFLOW:
        listeners_on_overflow(sockets);
        break;
    }
}

/* A long answer comes in bursts, a round trip apart, until the peer's congestion window has grown.
 */
static void note_part_of_answer(const struct sockets *sockets, struct connection *calling,
                                nanos time, uint16_t length)
{
    struct outgoing *outgoing = &calling->outgoing;
    const nanos round_trip = trace_endpoint(sockets->trace, calling->endpoint)->round_trip;
    const nanos gap = time - outgoing->last_part;
    const bool is_one_round_trip = gap > round_trip / 2 && gap < round_trip + round_trip / 4;
    if (round_trip >= LONG_ROUND_TRIP_MIN && is_one_round_trip &&
        outgoing->answer_bytes >= BURST_BYTES_MIN)
        deliveries_add_sure(&calling->delivery, NETWORK_ROUND_TRIP, outgoing->last_part, time, 0);
    outgoing->answer_bytes += length;
    outgoing->last_part = time;
}

void network_on_arrival(struct sockets *sockets, struct connection *connection,
                        struct arrival arrival, uint16_t length)
{
    deliveries_on_arrival(&connection->delivery, arrival);
    if (connection->role == SOCKET_CALLING)
        note_part_of_answer(sockets, connection, arrival.time, length);
}

static enum reason_kind reason_of_call(const struct sockets *sockets,
                                       const struct connection *calling, nanos start, nanos end)
{
    const struct outgoing *outgoing = &calling->outgoing;
    const nanos round_trip = trace_endpoint(sockets->trace, calling->endpoint)->round_trip;
    if (outgoing->state == CALL_STATE_CONNECTING)
        return connects_is_pending(sockets, calling) ? REASON_CONNECT_UNANSWERED : REASON_NONE;
    const nanos in_flight =
        nanos_overlap(outgoing->last_send, outgoing->last_send + round_trip, start, end);
    const bool is_mostly_in_flight =
        round_trip >= LONG_ROUND_TRIP_MIN && in_flight > (end - start) / 2;
    return outgoing->state == CALL_STATE_SENT && is_mostly_in_flight ? REASON_ROUND_TRIP
                                                                     : REASON_NONE;
}

reason_id network_reason(struct sockets *sockets, const struct connection *connection, nanos start,
                         nanos end)
{
    if (!connection || end - start < PAUSE_MIN)
        return 0;
    const bool calls = connection->role == SOCKET_CALLING;
    const enum network_wait wait = deliveries_wait_during(&connection->delivery, start, end);
    const struct reason reason = {
        .kind = wait || !calls ? NETWORK_WAITS[wait].reason
                               : reason_of_call(sockets, connection, start, end),
        .subject = calls ? trace_endpoint(sockets->trace, connection->endpoint)->name : 0};
    return reasons_add(&sockets->trace->reasons, reason);
}

void network_free(struct sockets *sockets)
{
    closings_free(sockets);
    connects_free(sockets);
    VEC_FREE(&sockets->last_acks);
    map_free(&sockets->resent_syns);
}
