#include "track/sockets/listeners.h"

#include "track/sockets/endpoints.h"

#define ROUND_TRIPS_KEPT 1024
/* Drops that are told one by one, this close together, are one overflow. */
#define OVERFLOW_GAP_MAX (100 * MILLISECOND)
/* Past this many, a service's last overflow takes in all later ones. */
#define OVERFLOWS_MAX 100000

static void add_overflow(struct sockets *sockets, struct overflow overflow)
{
    struct trace *trace = sockets->trace;
    struct overflow *last = trace->overflows.count ? VEC_LAST(&trace->overflows) : NULL;
    const bool is_one_drop = overflow.start == overflow.end;
    const bool continues = last && last->service == overflow.service &&
                           ((is_one_drop && overflow.end - last->start <= OVERFLOW_GAP_MAX) ||
                            trace->overflows.count >= OVERFLOWS_MAX);
    if (!continues) {
        VEC_PUSH(&trace->overflows, overflow);
        return;
    }
    last->end = overflow.end;
    last->drops += overflow.drops;
}

void listeners_take(struct sockets *sockets, const struct task *task,
                    const struct listener_facts *facts)
{
    const struct socket_facts address = {.local_host = facts->host, .local_port = facts->port};
    const endpoint_id service = task ? endpoints_listener_at(sockets, task, &address)
                                     : endpoints_service_on_port(sockets, facts->port);
    if (!service)
        return;
    struct endpoint *endpoint = &sockets->trace->endpoints.items[service];
    endpoint->backlog = facts->backlog;
    endpoint->backlog_limit = facts->backlog_limit;
    const nanos start = MAX(sockets->now - facts->interval_us * MICROSECOND,
                            sockets->trace->counters[COUNTER_START]);
    if (facts->drops)
        add_overflow(sockets, (struct overflow){start, sockets->now, facts->drops, service});
}

/* A queue overflows right after the connection that fills it. */
void listeners_on_overflow(struct sockets *sockets)
{
    if (sockets->last_established)
        add_overflow(sockets,
                     (struct overflow){sockets->now, sockets->now, 1, sockets->last_established});
}

void listeners_note_queueing(nanos accepted, const struct job *request, struct segments *segments)
{
    if (accepted - request->start >= PAUSE_MIN)
        segments_add(segments,
                     &(struct segment){request->start, accepted, .thread = request->first_thread,
                                       .kind = SEGMENT_NETWORK, .wait = NETWORK_LISTEN_QUEUE});
}

void listeners_note_round_trip(struct sockets *sockets, endpoint_id service, nanos round_trip)
{
    if (service && sockets->use.items[service].client_round_trips.count < ROUND_TRIPS_KEPT)
        VEC_PUSH(&sockets->use.items[service].client_round_trips, round_trip);
}

/* Until something has been sent, the only round trip that TCP has timed is the handshake. */
void listeners_note_client(struct sockets *sockets, const struct connection *connection)
{
    const bool is_first_read = connection->accepted && !connection->bytes_read;
    if (is_first_read && !connection->has_sent && connection->unread.sent)
        listeners_note_round_trip(sockets, connection->endpoint,
                                  connection->unread.round_trip_ms * MILLISECOND);
}

void listeners_finish(struct sockets *sockets)
{
    for (endpoint_id id = 1; id < sockets->use.count; id++) {
        __auto_type round_trips = &sockets->use.items[id].client_round_trips;
        VEC_SORT(round_trips, nanos_ascending);
        if (round_trips->count)
            sockets->trace->endpoints.items[id].client_round_trip =
                round_trips->items[round_trips->count / 2];
    }
}
