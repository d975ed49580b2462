/* A pool of connections, or a semaphore, lies inside the program, where it makes no system call.
 * What shows is that the open calls to a peer sit at a ceiling, and that each next call begins as
 * another ends:
 *
 *     first connection    |=== A ===||=== C ===||=== E ===|
 *     second connection     |=== B ===||=== D ===|
 *     request E              read . . . . . . . .^ its call
 *
 * The peer counts as full from when the ceiling was reached. Time at the ceiling earns a credit,
 * and time below it uses that up, so the brief hand-overs between calls do not end it. PgBouncer's
 * pool and Go's database/sql both need this. */
#include "track/sockets/limits.h"

#include "base/invariant.h"

/* A hand-over takes no longer than this, even on a busy machine. */
#define CREDIT_MAX (5 * MILLISECOND)

static void advance(struct peer_use *use, nanos now)
{
    const nanos passed = MAX(now - use->changed, 0);
    use->changed = now;
    if (use->open == use->ceiling)
        use->credit = MIN(use->credit + passed, CREDIT_MAX);
    else
        use->credit = MAX(use->credit - passed, 0);
    if (!use->credit && use->open < use->ceiling)
        use->full_since = 0;
}

static uint32_t find_use(struct sockets *sockets, process_id process, endpoint_id peer)
{
    if (!map_get(&sockets->peer_uses_by_key, process, peer)) {
        VEC_PUSH(&sockets->peer_uses, (struct peer_use){.changed = sockets->now});
        map_put(&sockets->peer_uses_by_key, process, peer, (uint32_t)sockets->peer_uses.count);
    }
    return map_get(&sockets->peer_uses_by_key, process, peer);
}

struct segment limits_on_call(struct sockets *sockets, const struct task *task,
                              struct connection *connection)
{
    struct segment limit = {.thread = task->id, .kind = SEGMENT_LIMIT, .inferred = true};
    limits_on_call_end(sockets, connection);
    /* Datagrams take no connection from a pool. */
    if (!connection->endpoint || connection->transport == TRANSPORT_UDP)
        return limit;
    const process_id process = trace_thread(sockets->trace, task->id)->process;
    connection->outgoing.counted_in = find_use(sockets, process, connection->endpoint);
    struct peer_use *use = &sockets->peer_uses.items[connection->outgoing.counted_in - 1];
    advance(use, sockets->now);
    if (++use->open > use->ceiling)
        *use = (struct peer_use){use->open, use->open, .changed = sockets->now};
    if (use->full_since) {
        limit.start = MAX(use->full_since, sockets->trusted_from);
        limit.end = sockets->now;
        limit.peer = connection->endpoint;
        limit.count = use->ceiling;
    } else if (use->open == use->ceiling) {
        use->full_since = sockets->now;
    }
    return limit;
}

void limits_on_call_end(struct sockets *sockets, struct connection *connection)
{
    if (!connection->outgoing.counted_in)
        return;
    struct peer_use *use = &sockets->peer_uses.items[connection->outgoing.counted_in - 1];
    INVARIANT(use->open > 0);
    advance(use, sockets->now);
    use->open--;
    connection->outgoing.counted_in = 0;
}

void limits_on_no_call(struct sockets *sockets, struct connection *connection)
{
    if (!connection->outgoing.counted_in)
        return;
    struct peer_use *use = &sockets->peer_uses.items[connection->outgoing.counted_in - 1];
    limits_on_call_end(sockets, connection);
    *use = (struct peer_use){use->open, use->open, .changed = sockets->now};
}
