#include "track/sockets/listeners.h"

#include "track/sockets/endpoints.h"

#define ROUND_TRIPS_KEPT 1024
#define RESENT_SYNS_MAX 65536
/* A busy server greets every client a little late. Longer than this is worth a request of its own.
 */
#define LATE_GREETING_MIN (20 * MILLISECOND)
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

void listeners_on_resent_syn(struct sockets *sockets, const struct tcp_facts *facts)
{
    if (trace_saw(sockets->trace, CAPABILITY_LISTENERS) ||
        !endpoints_service_on_port(sockets, facts->remote_port))
        return;
    if (sockets->resent_syns.count == RESENT_SYNS_MAX)
        map_free(&sockets->resent_syns);
    map_put(&sockets->resent_syns, 0, ports_identity(facts->remote_port, facts->local_port), true);
}

/* No event tells of a SYN that a full queue drops. But within one machine little else loses one, so
 * where the listener was not asked, a SYN that had to be sent again to a crowded queue counts. */
void listeners_on_established(struct sockets *sockets, const struct socket_facts *facts)
{
    const endpoint_id service = endpoints_service_on_port(sockets, facts->local_port);
    const uint64_t ports = ports_identity(facts->local_port, facts->remote_port);
    sockets->last_established = service;
    if (!service)
        return;
    struct service_use *use = &sockets->use.items[service];
    const bool is_crowded = use->established > use->accepted;
    if (!use->first_crowded && is_crowded)
        use->first_crowded = sockets->now;
    use->established = sockets->now;
    if (!map_get(&sockets->resent_syns, 0, ports))
        return;
    map_remove(&sockets->resent_syns, 0, ports);
    const bool was_crowded =
        use->first_crowded && sockets->now - use->first_crowded >= SYN_TIME_OUT / 2;
    if (is_crowded || was_crowded)
        add_overflow(sockets, (struct overflow){sockets->now, sockets->now, 1, service});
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

/* A client of MySQL or of a mail server waits to be greeted, and so has asked nothing while it was
 * in the queue. */
static void emit_late_greeting(struct sockets *sockets, const struct connection *connection)
{
    const struct answer_end greeting = connection->greeting;
    const bool was_seen = connection->established >= MAX(sockets->trusted_from, 1);
    if (!was_seen || connection->accepted - connection->established < LATE_GREETING_MIN)
        return;
    struct job job =
        job_on_thread(JOB_REQUEST, greeting.thread, connection->accepted, greeting.time);
    struct segments segments = {0};
    job.start = connection->established;
    job.number = connection->number;
    job.service = connection->endpoint;
    segments_add(&segments, &(struct segment){job.taken, job.end, .thread = job.thread});
    listeners_note_queueing(connection->accepted, &job, &segments);
    sockets_emit(sockets, &job, &segments);
    VEC_FREE(&segments);
}

/* Until something has been sent, the only round trip that TCP has timed is the handshake. */
void listeners_on_first_read(struct sockets *sockets, struct connection *connection)
{
    if (connection->greeting.time)
        emit_late_greeting(sockets, connection);
    else if (!connection->has_sent && connection->unread.sent)
        listeners_note_round_trip(sockets, connection->endpoint,
                                  connection->unread.round_trip_ms * MILLISECOND);
    connection->greeting.time = 0;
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
