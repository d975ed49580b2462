#include "track/sockets/state.h"

#include "base/invariant.h"

/* This bounds the time that one request takes to emit. */
#define FAILURES_MAX 256

struct socket_thread *sockets_thread(struct sockets *sockets, thread_id thread)
{
    while (sockets->threads.count <= thread)
        VEC_PUSH(&sockets->threads, NULL);
    if (!sockets->threads.items[thread])
        sockets->threads.items[thread] = mem_alloc(1, sizeof(struct socket_thread));
    return sockets->threads.items[thread];
}

struct connection *sockets_open_request(const struct sockets *sockets, struct request_ref ref)
{
    struct connection *connection = sockets->connections.items[ref.connection];
    if (!connection || connection->role != SOCKET_SERVED || !ref.serial)
        return NULL;
    return connection->request.serial == ref.serial ? connection : NULL;
}

struct arrival sockets_take_unread(const struct sockets *sockets, struct connection *connection)
{
    const struct arrival arrival = connection->unread;
    connection->unread = (struct arrival){0};
    connection->unread_packets.count = 0;
    /* It may have been read during a loss of events. */
    return arrival.time >= sockets->trusted_from ? arrival : (struct arrival){0};
}

/* What a request loses to a connect that fails is mostly the pause before it tries again. That
 * is so only if its next call is a connect too. */
static void add_pauses_to_failed_connects(struct segments *segments)
{
    size_t failures = 0;
    VEC_EACH (failure, segments) {
        if (!network_wait_is_failure(failure->wait) || failures++ >= FAILURES_MAX)
            continue;
        const struct segment *next = NULL;
        VEC_EACH (each, segments) {
            const bool is_later_call =
                (each->kind == SEGMENT_CALL || network_wait_is_connect(each->wait)) &&
                each->start >= failure->end;
            const bool is_earlier =
                !next || each->start < next->start || (each->start == next->start && each->wait);
            next = is_later_call && is_earlier ? each : next;
        }
        if (next && (next->wait || next->peer == failure->peer))
            failure->end = next->start;
    }
}

void sockets_emit(struct sockets *sockets, struct job *job, struct segments *segments)
{
    INVARIANT(job->start <= job->taken && job->taken <= job->end);
    add_pauses_to_failed_connects(segments);
    job_take_segments(job, segments);
    trace_count_request(sockets->trace, job);
    sockets->tracks->jobs.take(sockets->tracks->jobs.receiver, job);
}
