#include "track/sockets/state.h"

#include "base/invariant.h"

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

void sockets_emit(struct sockets *sockets, struct job *job, struct segments *segments)
{
    INVARIANT(job->start <= job->taken && job->taken <= job->end);
    job_take_segments(job, segments);
    trace_count_request(sockets->trace, job);
    sockets->tracks->jobs.take(sockets->tracks->jobs.receiver, job);
}
