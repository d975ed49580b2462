/* A served connection is in one of three states:
 *
 *     idle         a read of data begins a request
 *     unanswered   further reads are more of it, and a send answers it
 *     answered     further sends are more of the answer; a read of data ends it and begins the
 *                  next, and a close or a push ends it
 *
 * Nothing marks an answer's last send, so a request is emitted only when something else happens on
 * its connection. Invariant: a thread's `unanswered` counts the unanswered requests that it
 * read. */
#include "track/sockets/requests.h"

#include "base/invariant.h"
#include "track/sockets/chains.h"
#include "track/sockets/endpoints.h"
#include "track/sockets/work.h"

/* A TLS 1.3 client sends its first request directly behind the second step of its handshake, and
 * the server answers both. */
static bool may_end_handshake(const struct connection *connection)
{
    return !connection->inode && connection->requests == 2;
}

static struct request_ref ref_of(const struct connection *connection)
{
    return (struct request_ref){connection->id, connection->request.serial};
}

void requests_emit(struct sockets *sockets, struct job *job, struct segments *segments)
{
    INVARIANT(job->start <= job->taken && job->taken <= job->end);
    job_take_segments(job, segments);
    trace_count_request(sockets->trace, job);
    sockets->tracks->jobs.take(sockets->tracks->jobs.receiver, job);
}

static void count_as_answered(struct sockets *sockets, struct request *request)
{
    struct socket_thread *reader = sockets_thread(sockets, request->job.first_thread);
    INVARIANT(request->answered || reader->unanswered > 0);
    reader->unanswered -= !request->answered;
    request->answered = true;
}

static void forget(struct sockets *sockets, struct request *request)
{
    count_as_answered(sockets, request);
    *request = (struct request){.segments = request->segments};
    request->segments.count = 0;
}

void requests_close(struct sockets *sockets, struct connection *connection)
{
    struct request *request = &connection->request;
    if (!request->serial)
        return;
    if (request->answered) {
        connection->idle_since = request->job.end;
        work_finish(sockets, request);
        requests_emit(sockets, &request->job, &request->segments);
    }
    forget(sockets, request);
}

void requests_close_unfinished(struct sockets *sockets, struct connection *connection)
{
    struct request *request = &connection->request;
    request->job.flags |= JOB_UNFINISHED;
    request->job.end = sockets->now;
    work_finish(sockets, request);
    requests_emit(sockets, &request->job, &request->segments);
    forget(sockets, request);
}

/* The answer, and any number of later requests, may have been among the events that were lost. */
void requests_close_if_events_were_lost(struct sockets *sockets, struct connection *connection)
{
    const struct request *request = &connection->request;
    if (connection->checked < sockets->trusted_from) {
        sockets->trace->counters[COUNTER_DROPPED_REQUESTS] += request->serial && !request->answered;
        requests_close(sockets, connection);
        connection->sees_arrivals = false;
    }
    connection->checked = sockets->now;
}

static void begin(struct sockets *sockets, const struct task *task, struct connection *connection,
                  nanos arrived, uint8_t flags)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    const nanos now = sockets->now;
    const bool woken_for_it = thread->woken && thread->woken >= connection->idle_since;
    const nanos start = arrived ? arrived : woken_for_it ? thread->woken : now;
    struct job job = job_on_thread(JOB_REQUEST, task->id, now, now);
    job.start = start;
    job.number = connection->number;
    job.service = endpoints_of(sockets, task, connection);
    job.flags = flags | (arrived ? 0 : JOB_ARRIVAL_UNSEEN);
    connection->request.serial = ++sockets->requests_begun;
    connection->request.job = job;
    thread->serves_many |= ++thread->unanswered > 1;
    connection->requests++;
}

void requests_on_data(struct sockets *sockets, const struct task *task,
                      struct connection *connection)
{
    requests_close_if_events_were_lost(sockets, connection);
    struct request *request = &connection->request;
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    const nanos arrived = sockets_take_unread(sockets, connection).time;
    if (!request->serial || request->answered) {
        /* It came before the last one was answered, or even in the same segment as that one. Only
         * this one is blurred by that, since it may prove to be a remnant that gets no answer. */
        const bool pipelined = request->serial && !may_end_handshake(connection) &&
                               (arrived ? arrived < request->send_began || connection->overtaken
                                        : connection->sees_arrivals);
        requests_close(sockets, connection);
        begin(sockets, task, connection, arrived, pipelined ? JOB_BLURRED : 0);
        connection->sees_arrivals = arrived != 0;
    }
    connection->overtaken = false;
    connection->last_thread = task->id;
    request->read_rounds += request->read_round != thread->round || !request->read_rounds;
    request->reads_on = false;
    request->read_round = thread->round;
    thread->last_input = INPUT_REQUEST;
    thread->request_round = thread->round;
    work_turn_to(sockets, task, ref_of(connection));
}

void requests_on_read(const struct task *task, struct connection *connection)
{
    struct request *request = &connection->request;
    request->reread |= request->answered && request->job.thread == task->id;
}

void requests_on_sleep_in_read(const struct task *task, struct connection *connection)
{
    connection->request.reads_on |= connection->last_thread == task->id;
}

void requests_on_hang_up(struct connection *connection)
{
    connection->request.hung_up = true;
    connection->unread = (struct arrival){0};
}

enum later_send {
    SEND_CONTINUES,
    SEND_DOUBTFUL,
    SEND_PUSHES,
};

/* Whether a send after the first is more of the answer, or something that nobody asked for. */
static enum later_send judge_later_send(const struct connection *connection,
                                        const struct task *task, const struct socket_thread *thread)
{
    const struct request *request = &connection->request;
    if (thread->last_input == INPUT_ANSWER || request->job.thread != task->id)
        return SEND_CONTINUES;
    if (request->reread && request->hung_up)
        return SEND_PUSHES;
    if (request->send_round == thread->round)
        return SEND_CONTINUES;
    if (request->reread)
        return may_end_handshake(connection) ? SEND_DOUBTFUL : SEND_PUSHES;
    if (connection->found_full)
        return SEND_CONTINUES;
    if (thread->last_input == INPUT_REQUEST && !thread->other_input)
        return SEND_PUSHES;
    return thread->last_input == INPUT_TIME_OUT ? SEND_DOUBTFUL : SEND_CONTINUES;
}

/* The thread slept with this request open, and has since read nothing but another client's. So the
 * send may be a push after a message that needed no answer, or the end of a long poll. */
static bool is_prompted_by_another(const struct request *request, const struct task *task,
                                   const struct socket_thread *thread)
{
    return request->job.first_thread == task->id && request->read_round != thread->round &&
           thread->slept > request->job.taken && thread->last_input == INPUT_REQUEST &&
           !thread->other_input && thread->current.serial != request->serial;
}

void requests_on_send(struct sockets *sockets, const struct task *task,
                      struct connection *connection)
{
    requests_close_if_events_were_lost(sockets, connection);
    struct request *request = &connection->request;
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    connection->last_thread = task->id;
    if (!request->serial)
        return;
    const enum later_send verdict = request->answered ? judge_later_send(connection, task, thread)
                                    : is_prompted_by_another(request, task, thread)
                                        ? SEND_DOUBTFUL
                                        : SEND_CONTINUES;
    /* A farewell to a client that has gone, as TLS has it, leaves no doubt. */
    if (verdict != SEND_CONTINUES && !request->hung_up)
        request->job.flags |= JOB_BLURRED;
    if (verdict == SEND_PUSHES) {
        requests_close(sockets, connection);
        return;
    }
    work_turn_to_answer(sockets, task, ref_of(connection));
    count_as_answered(sockets, request);
    sockets->use.items[request->job.service].answers = true;
    sockets->trace->threads.items[task->id].service = request->job.service;
    thread->answering = ref_of(connection);
    chains_claim(thread, request);
    request->sending = true;
    request->reread = false;
    request->send_began = request->job.end = sockets->now;
    request->send_round = thread->round;
    request->job.thread = task->id;
}

void requests_on_sent(struct sockets *sockets, const struct task *task)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    struct connection *connection = sockets_open_request(sockets, thread->answering);
    thread->released = thread->answering.serial ? sockets->now : thread->released;
    thread->answering = (struct request_ref){0};
    if (!connection || connection->request.job.thread != task->id)
        return;
    struct request *request = &connection->request;
    request->sending = false;
    /* A client on the same machine often takes the CPU as soon as it has its answer, and the call
     * returns only later. */
    request->job.end = MAX(request->job.end, thread->delivered ? thread->delivered : sockets->now);
}
