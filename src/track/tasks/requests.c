/* The sockets time a request, and a task is tied to it in one of three ways:
 *
 *   1. The task has said that it serves the request's connection.
 *   2. All the task's runs are known, and it was on the thread that sent the answer.
 *   3. The task has said that it serves a request, and the two begin and end together.
 *
 * What is left of the third kind are requests of their own, such as gRPC's streams. */
#include "track/tasks/requests.h"

#include "track/tasks/calls.h"
#include "track/tasks/histories.h"

/* A connection's earlier tasks have ended, as a rule, apart from its first. */
#define CLAIMS_EXAMINED_MAX 8
/* A server hands a request to its task, and sends the task's answer, within this. */
#define HANDING_MAX (2 * MILLISECOND)

/* A task's word that it serves a connection. */
struct claim {
    int64_t connection;
    nanos from, to;
    history_id task;
    struct task_socket socket;
};

struct claims {
    struct claim *items;
    size_t count, capacity;
};

static int by_connection(const void *left, const void *right)
{
    const struct claim *a = left;
    const struct claim *b = right;
    if (a->connection != b->connection)
        return COMPARE(a->connection, b->connection);
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->task, b->task);
}

/* Where events are missing, the sockets may take one connection for several. */
static void add_later_numbers(const struct task_log *log, struct claim claim, struct claims *claims)
{
    const int64_t own = claim.connection;
    nanos time = claim.from;
    while ((claim.connection = ledger_next(log->sockets, claim.socket, &time).number) &&
           time < claim.to)
        if (claim.connection != own)
            VEC_PUSH(claims, claim);
}

/* A source may learn a task's connection only once the task has waited for a while. */
static void list_claims(const struct task_log *log, history_id task, struct claims *claims)
{
    const struct history *history = history_at(log, task);
    const size_t first = claims->count;
    VEC_EACH (note, &history->notes) {
        if (note->step != TASK_CONNECTION || !note->connection.number || !history->stretches.count)
            continue;
        struct claim *last = claims->count > first ? VEC_LAST(claims) : NULL;
        if (last && last->connection == note->connection.number)
            continue;
        const struct stretch *at = history_stretch_at(history, note->start);
        const nanos since = at ? at->start : note->start;
        if (last)
            last->to = since;
        VEC_PUSH(claims, (struct claim){note->connection.number,
                                        last ? since : history->stretches.items->start,
                                        VEC_LAST(&history->stretches)->end, task, note->socket});
    }
    for (size_t i = first, end = claims->count; i < end; i++)
        add_later_numbers(log, claims->items[i], claims);
}

/* Of a connection's own task and one that it starts for a request, the later says more. */
static const struct claim *find_claim(const struct claims *claims, const struct job *request)
{
    const struct claim last = {request->number, request->end, .task = UINT32_MAX};
    const struct claim before = {request->number - 1, INT64_MAX, .task = UINT32_MAX};
    const size_t first = VEC_COUNT_NOT_AFTER(claims, &before, by_connection);
    const size_t end = VEC_COUNT_NOT_AFTER(claims, &last, by_connection);
    const struct claim *best = NULL;
    nanos most = 0;
    for (size_t i = end;
         claims->items && i-- > first && most <= (request->end - request->taken) / 2;) {
        i = end - i > CLAIMS_EXAMINED_MAX ? first : i;
        const struct claim *claim = &claims->items[i];
        const nanos time = nanos_overlap(claim->from, claim->to, request->taken, request->end);
        best = time > most ? claim : best;
        most = MAX(most, time);
    }
    return best;
}

/* Whether it says what a request was doing. */
static bool tells(const struct stretch *stretch)
{
    return stretch->step != TASK_UNSEEN && !stretch_is_idle(stretch);
}

/* A stretch may reach into a request only because polls date its edges, and belong to the request
 * before or after. It is this one's if a poll saw it in between. */
static bool was_seen_within(const struct history *history, const struct stretch *stretch,
                            nanos from, nanos to)
{
    const nanos first_seen = stretch->start + slack_of(stretch);
    const nanos last_seen = stretch->end - history_slack_at_end(history, stretch);
    /* A wait for the client that begins inside the request is for the rest of it. */
    if (stretch_is_idle(stretch))
        return first_seen >= from && MIN(last_seen, to) - first_seen >= SLOW_REQUEST_MIN;
    /* Whatever a task was waiting for before its request was read, it was not for that. */
    if (stretch->step == TASK_WAIT && first_seen + HANDING_MAX < from)
        return false;
    /* The slack is rounded up. */
    return tells(stretch) && first_seen - MILLISECOND < to && last_seen + MILLISECOND > from;
}

/* The sockets know exactly when the task stopped waiting for its client. The wait that follows
 * then begins too, if the polls cannot tell otherwise. */
static void snap_start(struct history *history, struct stretch *first, nanos taken)
{
    const bool is_near = first->start > taken && first->start - taken <= slack_of(first);
    struct stretch *before = first > history->stretches.items ? first - 1 : NULL;
    if (!is_near || (before && (tells(before) || before->start >= taken)))
        return;
    first->start = taken;
    if (before)
        before->end = taken;
}

/* The end of a wait for another task stays, since it coincides with what that task did. */
static void snap_end(struct history *history, struct stretch *last, nanos sent)
{
    const bool is_near =
        last->end < sent && sent - last->end <= history_slack_at_end(history, last);
    struct stretch *after = last < VEC_LAST(&history->stretches) ? last + 1 : NULL;
    if (!is_near || stretch_waits_for_task(last) || (after && (tells(after) || after->end <= sent)))
        return;
    last->end = sent;
    if (after)
        after->start = sent;
}

static void put_on_task(struct task_log *log, struct task_request *request, history_id task,
                        nanos from, nanos to)
{
    struct history *history = history_at(log, task);
    const struct job *job = &request->kept.job;
    const nanos sent = job_last_sent(job);
    struct stretch *first = NULL;
    struct stretch *last = NULL;
    EACH_STRETCH (stretch, history, MAX(from, job->taken), MIN(to, sent)) {
        if (was_seen_within(history, stretch, job->taken, sent)) {
            first = first ? first : stretch;
            last = stretch;
        }
    }
    if (!first)
        return;
    snap_start(history, first, job->taken);
    snap_end(history, last, sent);
    request->task = task;
    request->from = MAX(first->start, job->taken);
    request->to = MIN(last->end, sent);
}

static void find_task(struct task_log *log, const struct claims *claims,
                      struct task_request *request)
{
    const struct job *job = &request->kept.job;
    const struct claim *claim = find_claim(claims, job);
    const nanos sent = job_last_sent(job);
    const struct task_run *run = histories_run_before(log, job->thread, sent);
    const bool has_sent_answer = run && history_at(log, run->task)->is_exact &&
                                 run->end >= sent - HANDING_MAX && run->end > job->taken;
    if (job->flags & JOB_BLURRED)
        return;
    if (claim)
        put_on_task(log, request, claim->task, claim->from, claim->to);
    else if (has_sent_answer)
        put_on_task(log, request, run->task, 0, INT64_MAX);
}

/* A request that its task has told of. */
struct stream {
    history_id task;
    const struct stretch *note;
    nanos start, end;
    nanos slack; /* of its edges */
    bool is_unfinished;
};

static stack_id name_of(const struct task_log *log, const struct stream *stream)
{
    const struct frame frame = {.function = stream->note->label};
    return frame.function ? stacks_add(&log->trace->stacks, &frame) : 0;
}

/* Whether the task did little but wait for whatever might come, as the handler of a watch does. */
static bool stands_by_design(const struct task_log *log, const struct stream *stream)
{
    nanos idle = 0;
    nanos undirected = 0;
    EACH_STRETCH (stretch, history_at(log, stream->task), stream->start, stream->end) {
        const nanos time = nanos_overlap(stretch->start, stretch->end, stream->start, stream->end);
        const bool is_directed = stretch_waits_for_lock(stretch) ||
                                 stretch_waits_for(stretch, TASK_WAIT_SEND) ||
                                 stretch_waits_for(stretch, TASK_WAIT_NETWORK);
        idle += stretch_is_idle(stretch) ? time : 0;
        undirected += stretch->step != TASK_RUN && !is_directed ? time : 0;
    }
    /* What has an end was waited for. Without one, it takes a lock or a peer to show a hang. */
    const bool is_seen_whole =
        !stream->is_unfinished && stream->start > log->trace->counters[COUNTER_START];
    return idle + (is_seen_whole ? 0 : undirected) > (stream->end - stream->start) / 2;
}

static endpoint_id service_of(const struct task_log *log, const struct stream *stream)
{
    struct trace *trace = log->trace;
    const process_id process = history_at(log, stream->task)->process;
    if (stream->note->connection.endpoint)
        return stream->note->connection.endpoint;
    struct runtime_process *known = &log->processes.items[process];
    const bool is_stated = trace->counters[COUNTER_STATED];
    for (endpoint_id id = 1; is_stated && !known->service && id < trace->endpoints.count; id++)
        known->service = trace_endpoint(trace, id)->process == process ? id : 0;
    if (!known->service) {
        const struct label name =
            label("streams of process %d", trace_process(trace, process)->pid);
        VEC_PUSH(
            &trace->endpoints,
            (struct endpoint){.name = names_intern(&trace->names, name.text), .process = process});
        known->service = (endpoint_id)trace->endpoints.count - 1;
    }
    return known->service;
}

/* The requests that the sockets have timed, as claims that no task has made yet. */
static struct task_request *find_same_request(const struct task_log *log,
                                              const struct claims *timed,
                                              const struct stream *stream)
{
    const nanos margin = stream->slack + HANDING_MAX;
    const struct claim last = {stream->note->connection.number, stream->start + margin,
                               .task = UINT32_MAX};
    const size_t count = VEC_COUNT_NOT_AFTER(timed, &last, by_connection);
    const struct claim *claim = count ? &timed->items[count - 1] : NULL;
    const bool is_same = claim && claim->connection == last.connection &&
                         claim->from >= stream->start - margin &&
                         llabs(claim->to - stream->end) <= margin;
    struct task_request *request = is_same ? &log->requests.items[claim->task] : NULL;
    return request && !request->task ? request : NULL;
}

static void add_stream(struct task_log *log, const struct claims *timed,
                       const struct stream *stream)
{
    const struct history *history = history_at(log, stream->task);
    if (stream->end <= stream->start || stands_by_design(log, stream))
        return;
    struct task_request *same = find_same_request(log, timed, stream);
    if (same)
        put_on_task(log, same, stream->task, stream->start, stream->end);
    if (same && same->task) {
        same->handler = stream->note->stack;
        same->kept.job.name = name_of(log, stream);
        return;
    }
    if (!history->is_exact && stream->end - stream->start < SLOW_REQUEST_MIN)
        return;
    log->processes.items[history->process].has_streams = true;
    struct job job = job_on_thread(JOB_REQUEST, 0, stream->start, stream->end);
    job.service = service_of(log, stream);
    job.name = name_of(log, stream);
    job.flags =
        (history->is_exact ? 0 : JOB_UNCOUNTED) | (stream->is_unfinished ? JOB_UNFINISHED : 0);
    VEC_PUSH(
        &log->requests,
        (struct task_request){
            {.job = job}, stream->task, job.start, job.end, stream->note->stack, .is_own = true});
}

static void add_streams(struct task_log *log, const struct claims *timed, history_id task)
{
    const struct history *history = history_at(log, task);
    struct stream stream = {.task = task};
    if (!history->stretches.count)
        return;
    const nanos last = VEC_LAST(&history->stretches)->end;
    VEC_EACH (note, &history->notes) {
        const bool begins = note->step == TASK_SERVE;
        const bool repeats = begins && stream.note && stream.note->start == note->start;
        if ((!begins && note->step != TASK_SERVED) || repeats)
            continue;
        stream.end = MIN(note->start, last);
        stream.slack = MAX(stream.slack, slack_of(note));
        if (stream.note)
            add_stream(log, timed, &stream);
        stream = (struct stream){task, begins ? note : NULL,
                                 MAX(note->start, log->trace->counters[COUNTER_START]),
                                 .slack = slack_of(note)};
        log->processes.items[history->process].serves |= begins;
    }
    stream.end = last;
    stream.slack = MAX(stream.slack, history->end_slack);
    stream.is_unfinished = !history->ended;
    if (stream.note)
        add_stream(log, timed, &stream);
}

void requests_put_on_tasks(struct task_log *log)
{
    struct claims claims = {0};
    struct claims timed = {0};
    for (history_id id = 1; id < log->histories.count; id++)
        list_claims(log, id, &claims);
    VEC_SORT(&claims, by_connection);
    for (uint32_t i = 0; i < log->requests.count; i++) {
        struct task_request *request = &log->requests.items[i];
        const struct job *job = &request->kept.job;
        find_task(log, &claims, request);
        if (!(job->flags & JOB_BLURRED))
            VEC_PUSH(&timed, (struct claim){job->number, job->taken, job->end, .task = i});
    }
    VEC_SORT(&timed, by_connection);
    for (history_id id = 1; id < log->histories.count; id++)
        add_streams(log, &timed, id);
    VEC_FREE(&claims);
    VEC_FREE(&timed);
}

static void give_segments(struct task_log *log, const struct holders *holders,
                          struct task_request *request, thread_id task)
{
    struct job *job = &request->kept.job;
    struct segments *segments = &request->kept.segments;
    if (request->is_own) {
        const struct segment work = segment_of_work(task, job->start, job->end);
        job->thread = job->first_thread = task;
        segments_add(segments, &work);
    }
    calls_correct(log, holders, request);
    segments_add(segments, &(struct segment){request->from, request->to, .thread = task,
                                             .stack = request->handler, .kind = SEGMENT_TASK});
    job_take_segments(job, segments);
    log->trace->threads.items[task].service = job->service;
    if (request->is_own)
        trace_count_request(log->trace, job);
}

/* What the sockets make of a multiplexed connection has the same calls as its streams. */
static void leave_calls_to_streams(const struct task_log *log, struct job *request)
{
    const process_id process = trace_thread(log->trace, request->thread)->process;
    const bool has_streams =
        process < log->processes.count && log->processes.items[process].has_streams;
    if (has_streams && request->flags & JOB_BLURRED)
        request->calls.count = 0;
}

/* Those that are unanswered come last, as they do from the sockets. */
static int by_end(const void *left, const void *right)
{
    const struct job *a = &((const struct task_request *)left)->kept.job;
    const struct job *b = &((const struct task_request *)right)->kept.job;
    if (a->end != b->end)
        return COMPARE(a->end, b->end);
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->number, b->number);
}

void requests_send(struct task_log *log, const struct holders *holders)
{
    VEC_SORT(&log->requests, by_end);
    VEC_EACH (request, &log->requests) {
        const thread_id task = history_at(log, request->task)->kept_as;
        if (task)
            give_segments(log, holders, request, task);
        else
            leave_calls_to_streams(log, &request->kept.job);
        if (task || !request->is_own)
            log->jobs.take(log->jobs.receiver, &request->kept.job);
    }
}
