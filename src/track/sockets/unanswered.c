#include "track/sockets/unanswered.h"

#include "track/sockets/endpoints.h"
#include "track/sockets/listeners.h"
#include "track/sockets/messages.h"
#include "track/sockets/peer_calls.h"
#include "track/sockets/requests.h"
#include "track/sockets/unmatched.h"

static bool is_asleep(const struct sockets *sockets, thread_id thread)
{
    const struct task *task = sockets->tasks->all.items[thread];
    return task && task->started && task->open.state == STATE_WAITING;
}

static bool waits_for_client(const struct sockets *sockets, thread_id thread)
{
    const struct task *task = sockets->tasks->all.items[thread];
    return is_asleep(sockets, thread) &&
           reasons_get(&sockets->trace->reasons, task->open.reason).kind == REASON_CLIENT;
}

/* A thread that waits for clients would have been woken by a request, so this data is none. */
static void finish_unread(struct sockets *sockets, struct job job, nanos arrived,
                          bool is_unaccepted)
{
    if (!arrived || arrived < sockets->trusted_from || !job.service)
        return;
    if (trace_thread(sockets->trace, job.thread)->exited || waits_for_client(sockets, job.thread))
        return;
    job.start = arrived;
    job.flags |= JOB_UNFINISHED;
    struct segments segments = {0};
    listeners_note_queueing(is_unaccepted && !sockets->lacks_calls ? job.end : 0, &job, &segments);
    sockets_emit(sockets, &job, &segments);
    VEC_FREE(&segments);
}

static struct job unread_job(const struct sockets *sockets, thread_id thread, endpoint_id service,
                             int64_t number)
{
    struct job job = job_on_thread(JOB_REQUEST, thread, sockets->now, sockets->now);
    job.service = service;
    job.number = number;
    return job;
}

static bool awaits_answer(const struct sockets *sockets, const struct connection *connection)
{
    const struct request *request = &connection->request;
    if (request->answered)
        return request->answer.sending && is_asleep(sockets, request->job.thread);
    if (request->hung_up || request->message.reads_on || request->is_remnant)
        return false;
    /* Most of what a logger or a publisher sends gets no answer. Dovecot's statistics are
     * such a stream. */
    const bool is_one_way = 2 * connection->unanswered_messages >= connection->requests;
    return !is_one_way &&
           !messages_needs_no_answer(sockets, request->job.service, request->message.bytes);
}

static bool emit_if_unanswered(struct sockets *sockets, struct connection *connection)
{
    requests_close_if_events_were_lost(sockets, connection);
    if (!connection->request.serial || !awaits_answer(sockets, connection))
        return false;
    requests_close_unfinished(sockets, connection);
    return true;
}

void unanswered_on_kill(struct sockets *sockets, struct connection *connection)
{
    emit_if_unanswered(sockets, connection);
}

/* TCP repeats only what it has delivered before, and a poll does not report the repeat. */
static bool is_only_repeat(struct sockets *sockets, const struct connection *connection)
{
    const struct packets *packets = &connection->unread_packets;
    if (!packets->count || !connection->last_thread)
        return false;
    const size_t last = packets->count - 1;
    return messages_may_repeat(packets->lengths[last], connection->bytes_read) &&
           sockets_thread(sockets, connection->last_thread)->polled > packets->times[last];
}

static void finish_connection(struct sockets *sockets, struct connection *connection)
{
    if (emit_if_unanswered(sockets, connection))
        return;
    requests_close(sockets, connection, SEQUEL_END);
    if (is_only_repeat(sockets, connection))
        return;
    const struct job job =
        unread_job(sockets, connection->last_thread, connection->endpoint, connection->number);
    finish_unread(sockets, job, connection->unread.time, false);
}

static bool is_listened_on(const struct sockets *sockets, endpoint_id service)
{
    VEC_EACH (each, &sockets->connections)
        if (*each && (*each)->descriptors && (*each)->role == SOCKET_LISTENING &&
            (*each)->endpoint == service)
            return true;
    return false;
}

/* The thread that last accepted. If it has exited and the socket is still open, then it is up to
 * its process, or to the one that started that, to accept. gunicorn and PHP-FPM need this, when
 * they are slow to replace a worker. */
static thread_id next_acceptor(const struct sockets *sockets, endpoint_id service)
{
    const struct trace *trace = sockets->trace;
    const thread_id last = sockets->use.items[service].acceptor;
    if (!trace_thread(trace, last)->exited || !is_listened_on(sockets, service))
        return last;
    const struct process *own = trace_process(trace, trace_thread(trace, last)->process);
    if (own->main && !trace_thread(trace, own->main)->exited)
        return own->main;
    const thread_id creator = trace_thread(trace, own->main ? own->main : last)->creator;
    const thread_id parent = creator ? creator : trace_process(trace, own->parent)->main;
    return parent ? parent : last;
}

/* Its connection still waits to be accepted, as behind the hung workers of gunicorn or PHP-FPM.
 * Arrivals are traced for the whole machine, where another network may have a server on the same
 * port. */
static void finish_unaccepted(struct sockets *sockets, const struct unmatched_arrival *unmatched)
{
    const endpoint_id service =
        endpoints_service_on_host(sockets, unmatched->host_digest, unmatched->local_port);
    if (!service || unmatched_was_served(sockets, unmatched))
        return;
    const struct service_use *use = &sockets->use.items[service];
    const bool has_data = !unmatched->establishes || use->deferred_lead > 0;
    if (!use->acceptor || !has_data || unmatched->arrival.time <= use->accepted)
        return;
    const struct job job =
        unread_job(sockets, next_acceptor(sockets, service), service, ++sockets->connections_made);
    finish_unread(sockets, job, unmatched->arrival.time, true);
}

void unanswered_finish(struct sockets *sockets)
{
    VEC_EACH (each, &sockets->connections)
        if (*each && (*each)->role == SOCKET_CALLING)
            peer_calls_finish(sockets, *each);
    VEC_EACH (each, &sockets->connections)
        if (*each && (*each)->role == SOCKET_SERVED)
            finish_connection(sockets, *each);
    VEC_EACH (unmatched, &sockets->unmatched)
        finish_unaccepted(sockets, unmatched);
}
