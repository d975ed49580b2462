#include "track/sockets/closings.h"

#include "track/sockets/deliveries.h"

/* Past this many, one is emitted with what is known of it so far. */
#define CLOSINGS_MAX 16384
/* Data that has been neither sent again nor held for this long has arrived. */
#define SETTLED_AFTER (250 * MILLISECOND)

struct closing *closings_find(const struct sockets *sockets, uint64_t ports)
{
    const uint32_t number = map_get(&sockets->closing_index, 0, ports);
    return number ? &sockets->closings.items[number - 1] : NULL;
}

static void free_contents(struct closing *closing)
{
    VEC_FREE(&closing->segments);
    VEC_FREE(&closing->delivery.waits);
}

void closings_emit(struct sockets *sockets, struct closing *closing)
{
    deliveries_give(&closing->delivery, &closing->job, &closing->segments, true);
    sockets_emit(sockets, &closing->job, &closing->segments);
    free_contents(closing);
    const uint64_t ports = closing->ports;
    *closing = sockets->closings.items[--sockets->closings.count];
    map_put(&sockets->closing_index, 0, closing->ports,
            (uint32_t)(closing - sockets->closings.items) + 1);
    map_remove(&sockets->closing_index, 0, ports);
}

static bool may_be_under_way(const struct sockets *sockets, const struct connection *connection)
{
    const struct delivery *delivery = &connection->delivery;
    const bool is_unsettled = delivery->backlog || delivery->has_lost_data ||
                              sockets->now - delivery->since < SETTLED_AFTER + delivery->round_trip;
    return delivery->since && is_unsettled && !connection->request.hung_up;
}

bool closings_keep(struct sockets *sockets, struct connection *connection)
{
    const bool may_tell =
        trace_saw(sockets->trace, CAPABILITY_TCP_STATES) || !trace_is_recording(sockets->trace);
    if (!may_tell || !connection->remote_port || !may_be_under_way(sockets, connection))
        return false;
    const uint64_t ports = ports_identity(connection->local_port, connection->remote_port);
    struct closing *older = closings_find(sockets, ports);
    if (!older && sockets->closings.count == CLOSINGS_MAX)
        older = &sockets->closings.items[sockets->closings_evicted++ % CLOSINGS_MAX];
    if (older)
        closings_emit(sockets, older);
    struct request *request = &connection->request;
    VEC_PUSH(&sockets->closings,
             (struct closing){request->job, request->segments, connection->delivery, ports});
    map_put(&sockets->closing_index, 0, ports, (uint32_t)sockets->closings.count);
    request->segments = (struct segments){0};
    connection->delivery = (struct delivery){0};
    return true;
}

static int latest_first(const void *left, const void *right)
{
    const struct closing *a = left;
    const struct closing *b = right;
    return a->job.end != b->job.end ? COMPARE(b->job.end, a->job.end) : COMPARE(a->ports, b->ports);
}

void closings_finish(struct sockets *sockets)
{
    VEC_SORT(&sockets->closings, latest_first);
    while (sockets->closings.count)
        closings_emit(sockets, VEC_LAST(&sockets->closings));
}

void closings_free(struct sockets *sockets)
{
    VEC_EACH (closing, &sockets->closings)
        free_contents(closing);
    VEC_FREE(&sockets->closings);
    map_free(&sockets->closing_index);
}
