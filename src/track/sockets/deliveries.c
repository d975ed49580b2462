/* Each ACK tells how much had left the socket before it came. What had been written and had not
 * left was held until then, and the ACK's other numbers say by what:
 *
 *     write 200 | write 50 | . . . . . 40 ms . . . . . | ACK: 200 had left, and were under way
 *                          '----- Nagle's algorithm ---'
 *
 * So the time between sends and ACKs is cut into stretches, each with the wait that its ACK shows.
 * A stretch is believed in one of three ways, and is otherwise dropped:
 *
 *     up to `sure_until`     the program sent more as soon as it could, or the data was lost
 *     up to `unsent_until`   data had not left; this counts only if the program sends no more, as
 *                            otherwise it may have been waiting for something else meanwhile
 *     up to `woke_at`        the ACK woke the program; this becomes sure if it then sends
 *
 * Invariant: the waits are in order, and do not overlap. */
#include "track/sockets/deliveries.h"

#include "base/invariant.h"

/* The size of a full segment is not traced. On Ethernet it lies between these two. */
#define SEGMENT_BYTES_MIN 1000
#define SEGMENT_BYTES_MAX 1500
#define JUMBO_SEGMENT_BYTES 9000
#define LOOPBACK_SEGMENT_BYTES UINT16_MAX
/* Ten segments leave at once on a new connection. */
#define FIRST_FLIGHT_BYTES 14000
/* No socket's buffer is full with less than this. */
#define FULL_BUFFER_BYTES_MIN 4096
/* Linux delays an ACK for 40 ms, give or take a few ticks. */
#define ACK_DELAY_MIN (30 * MILLISECOND)
#define ACK_DELAY_MAX (50 * MILLISECOND)
/* A sender whose ACK is only delayed may repeat its last segment after two round trips, which is
 * then within twice that delay. Healthy clients of nginx and of PostgreSQL cause such repeats. */
#define NEEDLESS_RESEND_MAX (2 * ACK_DELAY_MAX)
/* Where the round trip is unknown, it is taken to be no longer than this. */
#define ROUND_TRIP_MAX SECOND
/* Past this many, the last wait stands for all later ones. */
#define WAITS_MAX 4096

static void cut_back(struct delivery *delivery, nanos until)
{
    struct segments *waits = &delivery->waits;
    while (waits->count && VEC_LAST(waits)->start >= until)
        waits->count--;
    if (waits->count)
        VEC_LAST(waits)->end = MIN(VEC_LAST(waits)->end, until);
    delivery->unsent_until = MIN(delivery->unsent_until, until);
}

static nanos believed_until(const struct delivery *delivery)
{
    return MAX(delivery->sure_until, MAX(delivery->unsent_until, delivery->woke_at));
}

static void add(struct delivery *delivery, enum network_wait wait, nanos start, nanos end,
                uint32_t count)
{
    struct segment *last = delivery->waits.count ? VEC_LAST(&delivery->waits) : NULL;
    start = last ? MAX(start, last->end) : start;
    const bool is_brief = end - start < PAUSE_MIN && wait != NETWORK_RESENT;
    const bool continues = last && last->end == start && !network_wait_is_connect(last->wait) &&
                           (last->wait == wait || is_brief);
    if (continues || (last && delivery->waits.count == WAITS_MAX)) {
        last->end = MAX(last->end, end);
        if (last->wait == wait)
            last->count = wait == NETWORK_RESENT ? last->count + count : MAX(last->count, count);
    } else if (start < end) {
        VEC_PUSH(&delivery->waits, (struct segment){start, end, .count = count,
                                                    .kind = SEGMENT_NETWORK, .wait = wait});
    }
}

void deliveries_add_sure(struct delivery *delivery, enum network_wait wait, nanos start, nanos end,
                         uint32_t count)
{
    cut_back(delivery, MAX(believed_until(delivery), start));
    add(delivery, wait, start, end, count);
    delivery->sure_until = end;
}

static void count_what_left(struct delivery *delivery, uint32_t sent)
{
    delivery->left += delivery->sequence ? MAX((int32_t)(sent - delivery->sequence), 0) : 0;
    delivery->sequence = sent;
}

void deliveries_on_read(struct delivery *delivery, struct arrival first)
{
    const bool was_seen = delivery->last_arrival || !first.sent;
    const uint32_t sent = was_seen ? delivery->last_arrival : first.sent;
    *delivery = (struct delivery){.waits = delivery->waits,
                                  .sequence = sent,
                                  .last_arrival = sent,
                                  .round_trip = was_seen ? delivery->round_trip
                                                         : first.round_trip_ms * MILLISECOND,
                                  .is_fresh = delivery->is_fresh && !sent};
    delivery->waits.count = 0;
}

void deliveries_on_arrival(struct delivery *delivery, struct arrival arrival)
{
    if (!arrival.sent)
        return;
    const bool was_counted = delivery->sequence;
    count_what_left(delivery, arrival.sent);
    /* The other side has spoken without the rest, so it was not waiting for that. */
    if (was_counted && delivery->left < delivery->written)
        cut_back(delivery, delivery->sure_until);
    delivery->last_arrival = arrival.sent;
    delivery->round_trip = arrival.round_trip_ms * MILLISECOND;
    delivery->backlog = NETWORK_NONE;
}

void deliveries_on_send(struct delivery *delivery, nanos now)
{
    const bool is_backed_up = delivery->backlog && delivery->backlog != NETWORK_NAGLE;
    delivery->sure_until =
        MAX(delivery->sure_until, is_backed_up ? delivery->last_ack : delivery->woke_at);
    cut_back(delivery, delivery->sure_until);
    delivery->since = is_backed_up ? delivery->since : now;
    delivery->last_send = now;
}

/* More may leave than was seen to be written, as with kernel TLS, or where a send is not traced. */
void deliveries_on_sent(struct delivery *delivery, uint64_t bytes, nanos now)
{
    deliveries_on_send(delivery, now);
    delivery->written = MAX(delivery->written + (int64_t)MIN(bytes, INT32_MAX), delivery->left);
    delivery->sends += bytes > 0;
}

static uint32_t under_way(const struct tcp_facts *ack)
{
    return ack->sent - ack->acknowledged;
}

/* `wanted` is how many more bytes the sender would have sent. */
static bool lacks_window(const struct delivery *delivery, const struct tcp_facts *ack,
                         int64_t wanted)
{
    const bool may_be_jumbo = delivery->met_window || !under_way(ack);
    const int64_t segment = may_be_jumbo ? JUMBO_SEGMENT_BYTES : SEGMENT_BYTES_MAX;
    const int64_t room = (int64_t)ack->window - under_way(ack);
    return room < MIN(wanted, ack->is_loopback ? LOOPBACK_SEGMENT_BYTES : segment);
}

/* Short writes that leave one by one fill the congestion window as full segments do. */
static bool lacks_congestion_window(const struct delivery *delivery, const struct tcp_facts *ack)
{
    const int64_t segment = ack->is_loopback ? LOOPBACK_SEGMENT_BYTES : SEGMENT_BYTES_MIN;
    const double share_under_way = (double)under_way(ack) / (double)MAX(delivery->written, 1);
    const double writes = MIN(share_under_way, 1) * delivery->sends;
    return under_way(ack) >= segment * ack->congestion_window || writes >= ack->congestion_window;
}

/* Nagle's algorithm holds less than a segment, behind the short end of an earlier write. */
static bool may_be_nagle(const struct delivery *delivery, const struct tcp_facts *ack,
                         int64_t unsent)
{
    const bool may_be_jumbo = under_way(ack) < SEGMENT_BYTES_MAX;
    const int64_t segment = may_be_jumbo ? JUMBO_SEGMENT_BYTES : SEGMENT_BYTES_MAX;
    const bool is_short = unsent < (ack->is_loopback ? LOOPBACK_SEGMENT_BYTES : segment);
    return is_short && delivery->sends > 1 && !lacks_congestion_window(delivery, ack);
}

static enum network_wait wait_of_unsent_data(const struct delivery *delivery,
                                             const struct tcp_facts *ack, int64_t unsent)
{
    if (lacks_window(delivery, ack, unsent))
        return NETWORK_WINDOW;
    if (!under_way(ack))
        return NETWORK_NONE;
    const bool ends_a_backlog = delivery->backlog && delivery->backlog != NETWORK_NAGLE;
    if (may_be_nagle(delivery, ack, unsent) && !ends_a_backlog)
        return NETWORK_NAGLE;
    /* Within one machine there is nothing but the receiver to wait for, unless a queue is set up.
     */
    const bool has_no_path = ack->is_loopback && delivery->round_trip < LONG_ROUND_TRIP_MIN;
    if (has_no_path || (ack->is_loopback && delivery->met_window))
        return NETWORK_WINDOW;
    return NETWORK_CONGESTION;
}

/* What the program was waiting for, should it prove to have been waiting to send. */
static enum network_wait wait_of_sender(const struct delivery *delivery,
                                        const struct tcp_facts *ack)
{
    const bool may_be_full = under_way(ack) >= FULL_BUFFER_BYTES_MIN;
    if (lacks_window(delivery, ack,
                     may_be_full || delivery->met_window ? INT32_MAX : SEGMENT_BYTES_MAX))
        return NETWORK_WINDOW;
    if (!may_be_full)
        return NETWORK_NONE;
    return lacks_congestion_window(delivery, ack) ? NETWORK_CONGESTION : NETWORK_SEND_BUFFER;
}

static void add_stretch(struct delivery *delivery, enum network_wait wait,
                        const struct tcp_facts *ack, nanos now)
{
    uint32_t count = under_way(ack);
    if (wait == NETWORK_NAGLE) {
        count = (uint32_t)(delivery->written - delivery->left);
    } else if (wait == NETWORK_WINDOW) {
        count = ack->window;
    } else if (wait == NETWORK_CONGESTION && delivery->has_lost_data) {
        /* It is the loss that has shrunk the congestion window. */
        wait = NETWORK_RESENT;
        count = 0;
    }
    add(delivery, wait, delivery->since, now, count);
}

void deliveries_on_ack(const struct sockets *sockets, struct delivery *delivery,
                       const struct tcp_facts *ack)
{
    const nanos now = sockets->now;
    if (!delivery->sequence && delivery->is_fresh)
        delivery->sequence = ack->acknowledged;
    delivery->round_trip = ack->round_trip_us * MICROSECOND;
    delivery->last_ack = now;
    if (!delivery->sequence)
        return;
    count_what_left(delivery, ack->sent);
    const int64_t unsent = delivery->written - delivery->left;
    const enum network_wait wait =
        unsent > 0 ? wait_of_unsent_data(delivery, ack, unsent) : wait_of_sender(delivery, ack);
    const bool was_watched = delivery->since >= MAX(sockets->acks_seen_from, sockets->trusted_from);
    if (wait && delivery->since && was_watched)
        add_stretch(delivery, wait, ack, now);
    /* Nothing that is seen held it back, so the program has corked it, or the count is wrong. */
    if (unsent > 0 && !wait) {
        cut_back(delivery, delivery->sure_until);
        delivery->written = delivery->left;
    }
    if (!wait)
        cut_back(delivery, believed_until(delivery));
    delivery->backlog = unsent > 0 ? wait : NETWORK_NONE;
    delivery->met_window |= delivery->backlog == NETWORK_WINDOW || !ack->window;
    delivery->unsent_until = delivery->backlog ? now : delivery->unsent_until;
    delivery->since = now;
}

void deliveries_on_resend(struct delivery *delivery, nanos now)
{
    /* A needless repeat comes only after two round trips, so what comes sooner an ACK has asked
     * for. */
    const bool is_prompted =
        now - delivery->since < delivery->round_trip + delivery->round_trip / 2 + WAKE_LAG_MAX;
    const bool is_late = now - delivery->since >= NEEDLESS_RESEND_MAX;
    const bool follows_another = delivery->has_lost_data && delivery->sure_until == delivery->since;
    delivery->was_resent = true;
    if (!delivery->since || !delivery->written || !(is_prompted || is_late || follows_another))
        return;
    /* A receiver that is out of room drops what it has offered to take. */
    const bool is_out_of_room = delivery->met_window && delivery->backlog == NETWORK_WINDOW;
    const nanos start = MAX(believed_until(delivery), delivery->last_send);
    deliveries_add_sure(delivery, is_out_of_room ? NETWORK_WINDOW : NETWORK_RESENT,
                        MIN(start, delivery->since), now, !is_out_of_room);
    delivery->has_lost_data |= !is_out_of_room;
    delivery->since = now;
}

/* A retransmission leaves late too. Otherwise, only Nagle's algorithm holds an answer that is short
 * enough to leave at once for as long as an ACK is delayed. */
void deliveries_on_left(struct delivery *delivery, nanos now)
{
    const nanos held = now - delivery->since;
    if (!delivery->since || !delivery->written || delivery->was_resent || held < ACK_DELAY_MIN)
        return;
    const bool is_short = delivery->written <= FIRST_FLIGHT_BYTES;
    if (is_short && held >= RESEND_TIME_OUT_MIN)
        return;
    deliveries_add_sure(delivery, is_short ? NETWORK_NAGLE : NETWORK_UNSENT, delivery->since, now,
                        (uint32_t)MIN(delivery->written, UINT32_MAX));
    if (delivery->waits.count)
        VEC_LAST(&delivery->waits)->inferred = is_short;
    delivery->since = now;
}

/* ACKs are not traced after a FIN. But a FIN that was itself held up lay behind unsent data. */
void deliveries_on_fin_answered(struct delivery *delivery, nanos now)
{
    const nanos left_at = now - (delivery->sequence ? delivery->round_trip : ROUND_TRIP_MAX);
    const nanos held = left_at - MAX(delivery->since, delivery->fin_queued);
    const int64_t unsent = delivery->written - delivery->left;
    const bool may_be_unsent = delivery->backlog || unsent > FIRST_FLIGHT_BYTES;
    if (delivery->since && delivery->fin_queued && may_be_unsent && held > ACK_DELAY_MAX) {
        const enum network_wait wait = delivery->met_window      ? NETWORK_WINDOW
                                       : delivery->has_lost_data ? NETWORK_RESENT
                                                                 : NETWORK_UNSENT;
        deliveries_add_sure(delivery, wait, delivery->since, left_at,
                            wait == NETWORK_UNSENT ? (uint32_t)MIN(unsent, UINT32_MAX) : 0);
    }
    delivery->since = 0;
    delivery->backlog = NETWORK_NONE;
}

/* Had the last ACK opened the window, data would have left, and another ACK would have followed. */
void deliveries_on_end(const struct sockets *sockets, struct delivery *delivery,
                       struct job *request)
{
    const bool was_shut =
        delivery->waits.count && VEC_LAST(&delivery->waits)->wait == NETWORK_WINDOW;
    const bool has_more = delivery->backlog || request->flags & JOB_UNFINISHED;
    const bool was_watched = delivery->since >= MAX(sockets->acks_seen_from, sockets->trusted_from);
    if (!was_shut || !has_more || !delivery->since || !was_watched)
        return;
    request->flags |= JOB_UNFINISHED;
    add(delivery, NETWORK_WINDOW, delivery->since, sockets->now, 0);
    delivery->sure_until = sockets->now;
}

void deliveries_settle(struct delivery *delivery)
{
    cut_back(delivery, MAX(delivery->sure_until, delivery->unsent_until));
    nanos time = 0;
    bool connects = false;
    VEC_EACH (wait, &delivery->waits) {
        INVARIANT(wait == delivery->waits.items || wait[-1].end <= wait->start);
        time += wait->end - wait->start;
        connects |= network_wait_is_connect(wait->wait);
    }
    /* Any answer waits for moments, which are not worth their room in the store. */
    if (time < PAUSE_MIN && !connects)
        delivery->waits.count = 0;
}

void deliveries_give(struct delivery *delivery, struct job *request, struct segments *segments,
                     bool may_extend)
{
    deliveries_settle(delivery);
    nanos covered = request->end;
    VEC_EACH (wait, &delivery->waits) {
        wait->thread = request->thread;
        /* After the last send there is nothing else that the time could be. */
        if (may_extend && wait->end > covered) {
            wait->start = MIN(wait->start, covered);
            request->end = covered = wait->end;
        }
        segments_add(segments, wait);
    }
}

enum network_wait deliveries_wait_during(const struct delivery *delivery, nanos start, nanos end)
{
    nanos times[NETWORK_WAIT_COUNT] = {0};
    nanos all = 0;
    enum network_wait most = NETWORK_NONE;
    const nanos until = MIN(end, believed_until(delivery));
    for (size_t i = delivery->waits.count; i-- > 0 && delivery->waits.items[i].end > start;) {
        const struct segment *wait = &delivery->waits.items[i];
        const nanos time = nanos_overlap(wait->start, wait->end, start, until);
        all += time;
        times[wait->wait] += time;
        most = times[wait->wait] > times[most] ? wait->wait : most;
    }
    return all > (end - start) / 2 ? most : NETWORK_NONE;
}
