/* A job is walked back from its end in legs, which its calls divide:
 *
 *     start                                                        end
 *       |--- the sender ---|====== a call ======|--- the finisher ---|
 *
 * A call is walked as the request that it became, if the peer was recorded too, and is otherwise
 * one step. If a leg comes to a wait in which the job's thread was idle, the job cannot have been
 * queued there any earlier. It was parked, back to its last work, and the leg goes on from there:
 *
 *     the job      |- work -|. . . . . . . parked . . . . . .|- queued -|- work -|
 *     its thread   |- work -|- others -|- idle -|- others -|-idle-|- others -|- work -| */
#include "explain/causes/job_walk.h"

#include "base/invariant.h"
#include "explain/causes/network_steps.h"
#include "explain/causes/series.h"
#include "explain/causes/step_cause.h"
#include "explain/causes/task_legs.h"
#include "explain/jobs/handovers.h"
#include "explain/jobs/tiers.h"
#include "explain/sites/sites.h"

struct job_walker {
    struct step_context context;
    struct job_walk_sink sink;
    nanos time; /* that the steps have reached */
    uint32_t tier;
    bool has_waited;   /* the leg in hand has met a wait */
    struct slice idle; /* at which that leg has stopped; its `thread` is 0 if it has not */
    struct call_in_hand call;
};

static void walk_from(struct job_walker *walker, nanos from);

/* Each class has waits four times as long as the one before. */
static uint8_t class_of(nanos length)
{
    return (uint8_t)((64 - __builtin_clzll((uint64_t)(length / MILLISECOND) | 1)) / 2);
}

static void give_piece(struct job_walker *walker, const struct slice *step, struct cause *cause)
{
    INVARIANT(step->end == walker->time && step->start < step->end);
    cause->time = step->end - step->start;
    cause->culprit_class = cause->culprit.object ? class_of(cause->time) : 0;
    cause->waiter_class =
        cause->waiter.object ? class_of(cause->worst.end - cause->worst.start) : 0;
    if (walker->context.series.calls && series_has(&walker->context.series, step))
        cause->series = walker->context.series;
    walker->time = step->start;
    walker->sink.step(walker->sink.receiver, step, cause);
}

static void give(struct job_walker *walker, const struct slice *step, const struct cause *cause)
{
    for (nanos end = step->end; end > step->start; end = walker->time) {
        struct slice piece = *step;
        struct cause of_piece = *cause;
        piece.end = end;
        network_explain(&walker->context, &walker->call, &piece, &of_piece);
        give_piece(walker, &piece, &of_piece);
    }
}

static nanos later_edge(nanos edge, nanos other, nanos end)
{
    return other > edge && other < end ? other : edge;
}

static nanos later_edge_of_work(const struct job *job, thread_id thread, nanos edge, nanos end)
{
    const struct segment *work = job_work_before(job, thread, end);
    return work ? later_edge(later_edge(edge, work->start, end), work->end, end) : edge;
}

/* Where the piece that ends at `end` begins, of a step that begins at `start`. */
static nanos start_of_piece(const struct job *job, const struct slice *step,
                            const struct route *route, nanos end)
{
    nanos start = later_edge(step->start, route->lock.since, end);
    start = later_edge(start, route->queue.since, end);
    if (job->kind != JOB_REQUEST)
        return start;
    const struct segment *limit = step_limit_before(job, end);
    start = later_edge(start, job->taken, end);
    start = later_edge_of_work(job, step->thread, start, end);
    if (route->queue.since < end)
        start = later_edge_of_work(job, route->queue.waiter.thread, start, end);
    return limit ? later_edge(start, limit->start, end) : start;
}

static void note_wait(struct job_walker *walker, const struct slice *wait)
{
    if (!walker->has_waited)
        walker->context.awaits_timer = wait->ended_by == WAKE_TIMER;
    walker->has_waited = true;
}

static void take_step(void *receiver, const struct slice *step, const struct route *route)
{
    struct job_walker *walker = receiver;
    if (step->state == BEHAVIOUR_BLOCKING)
        note_wait(walker, step);
    for (struct slice piece = *step; piece.end > step->start; piece.end = piece.start) {
        piece.start = piece.since = start_of_piece(walker->context.job, step, route, piece.end);
        struct cause cause = step_cause(&walker->context, &piece, route);
        give(walker, &piece, &cause);
    }
}

static void take_crossing(void *receiver, const struct slice *crossing, const struct slice *wait)
{
    const struct job_walker *walker = receiver;
    struct slice whole = *wait;
    whole.thread = crossing->thread;
    walker->sink.wait(walker->sink.receiver, &whole, crossing->waker);
}

static bool stops_at(void *receiver, const struct slice *wait, bool has_waker,
                     const struct route *route)
{
    struct job_walker *walker = receiver;
    const struct job *job = walker->context.job;
    const nanos time = walker->time;
    const bool is_awaited = route->queue.since < time && !route->queue.for_work;
    if (job->kind != JOB_REQUEST || time <= job->taken || is_awaited || route->lock.since < time)
        return false;
    if (job_work_at(job, wait->thread, time - 1) || !step_is_idle(&walker->context, wait))
        return false;
    /* A thread that wakes the loop may be handing this job back. A peer only answers a call. */
    if (has_waker && !reason_is_answer(sites_reason(walker->context.analysis, wait).kind))
        return false;
    walker->idle = *wait;
    return true;
}

static void pass_parking(struct job_walker *walker, struct slice step, nanos from)
{
    step.state = BEHAVIOUR_BLOCKING;
    while (walker->time > from) {
        const struct segment *limit = step_limit_before(walker->context.job, walker->time);
        step.start = step.since = limit ? MAX(limit->start, from) : from;
        step.end = walker->time;
        struct cause cause = step_cause_of_parking(&walker->context, &step);
        give(walker, &step, &cause);
    }
}

/* Passes the parking that the leg has stopped at. Returns the thread that had the job before. */
static thread_id pass_idle_wait(struct job_walker *walker, nanos from)
{
    const struct job *job = walker->context.job;
    const struct segment *work = job_work_ended_by(job, walker->time - 1);
    walker->has_waited = false;
    note_wait(walker, &walker->idle);
    pass_parking(walker, walker->idle, MAX(from, work ? work->end : job->taken));
    walker->has_waited = false;
    return work ? work->thread : job->first_thread;
}

static void walk_on_threads(struct job_walker *walker, thread_id thread, nanos from)
{
    const struct job *job = walker->context.job;
    const struct walk_sink sink = {take_step, take_crossing, stops_at, walker};
    walker->has_waited = false;
    while (walker->time > from) {
        const struct walk walk = {job->kind == JOB_RUN ? WALK_RUN : WALK_JOB, thread, from,
                                  walker->time, job};
        walker->idle.thread = 0;
        walk_back(walker->context.analysis, &walk, sink);
        if (!walker->idle.thread)
            return;
        thread = pass_idle_wait(walker, from);
    }
}

/* A request that has a task is walked on that, wherever its state was seen. */
static void walk_leg(struct job_walker *walker, thread_id thread, nanos from)
{
    const struct analysis *analysis = walker->context.analysis;
    const struct job *job = walker->context.job;
    for (nanos since = walker->time; walker->time == since && since > from;) {
        const struct task_leg leg = task_leg_before(analysis, job, walker->time);
        since = MAX(leg.since, from);
        if (leg.task) {
            walk_back(analysis, &(struct walk){WALK_JOB, leg.task, since, walker->time, job},
                      (struct walk_sink){take_step, take_crossing, .receiver = walker});
            thread = leg.task;
        } else {
            const bool leaves_task = job_task(job) && trace_is_task(analysis->trace, thread);
            walk_on_threads(
                walker, leaves_task ? task_leg_thread_before(job, walker->time) : thread, since);
        }
    }
}

/* If the sender slept through the call, that wait says where in the code it was made. */
static struct slice step_of_call(const struct job_walker *walker, const struct segment *call)
{
    const struct analysis *analysis = walker->context.analysis;
    struct slice step = {0};
    const bool was_waiting =
        !call->total_time &&
        store_slice_at(analysis->store, track_of_thread(call->thread), walker->time - 1, &step) &&
        step.state == STATE_WAITING;
    /* The edges of a task's waits are less exact than those of the call. */
    if (!call->total_time && trace_is_task(analysis->trace, call->thread)) {
        const nanos middle = call->start + (call->end - call->start) / 2;
        const bool is_in_call =
            store_slice_at(analysis->store, track_of_thread(call->thread), middle, &step) &&
            step.state == STATE_WAITING && step.stack == call->stack;
        step = is_in_call ? step : (struct slice){.stack = call->stack};
    } else if (!was_waiting || sites_is_for_work(analysis, call->thread, &step)) {
        step = (struct slice){.stack = call->stack};
    }
    step.thread = call->thread;
    return step;
}

static void pass_in_one_step(struct job_walker *walker, const struct segment *call, nanos from)
{
    if (walker->time <= from)
        return;
    struct slice step = step_of_call(walker, call);
    if (step.object)
        walker->sink.wait(walker->sink.receiver, &step, false);
    step.start = step.since = from;
    step.end = walker->time;
    step.state = BEHAVIOUR_BLOCKING;
    struct cause cause = step_cause_of_call(&walker->context, &step, call);
    give(walker, &step, &cause);
}

static bool can_follow(const struct job_walker *walker, const struct segment *call)
{
    const struct thread *answerer = trace_thread(walker->context.analysis->trace, call->answerer);
    const bool is_recorded = call->answerer && !answerer->outside_filter;
    return is_recorded && walker->tier < TIERS_MAX && answerer->start < walker->time &&
           walker->time <= answerer->end;
}

/* A quick request is not looked up, and its thread is taken to have had nothing else to do. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by `tier`
static void pass_in_peer(struct job_walker *walker, const struct segment *call, nanos from)
{
    const struct analysis *analysis = walker->context.analysis;
    const struct job *request = tiers_request_of(analysis, call);
    const nanos one_way = walker->call.round_trip_left / 2;
    pass_in_one_step(walker, call, MAX(from, request ? request->end : walker->time - one_way));
    const struct job quick = job_on_thread(JOB_SPAN, call->answerer, from, walker->time);
    const char *peer =
        names_text(&analysis->trace->names, trace_endpoint(analysis->trace, call->peer)->name);
    struct job_walker inner = {{analysis, request ? request : &quick, peer, .caller = call->thread,
                                .series = walker->context.series},
                               walker->sink,
                               walker->time,
                               .tier = walker->tier + 1};
    const nanos held =
        request ? request->start : network_held_call_until(walker->context.job, call) + one_way;
    const nanos start = MIN(MAX(from, held), walker->time);
    walk_from(&inner, start);
    walker->time = inner.time;
    if (inner.time <= start)
        pass_in_one_step(walker, call, from);
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by `tier`
static void pass_call(struct job_walker *walker, const struct segment *call, nanos from)
{
    walker->call = network_begin_call(walker->context.analysis->trace, walker->context.job, call);
    if (call->total_time) {
        pass_in_one_step(walker, call, MAX(from, call->end - call->total_time));
        walker->context.awaits_timer = false;
        walker->call = (struct call_in_hand){0};
        pass_parking(walker, (struct slice){.thread = call->thread}, from);
    } else if (can_follow(walker, call)) {
        pass_in_peer(walker, call, from);
    } else {
        pass_in_one_step(walker, call, from);
    }
    walker->call = (struct call_in_hand){0};
}

/* The program had done its part, and only TCP can have held the job. */
static void pass_unsent_answer(struct job_walker *walker, nanos from)
{
    const struct job *job = walker->context.job;
    const nanos start = MAX(from, job_last_sent(job));
    if (walker->time <= start)
        return;
    const struct slice step = {.start = start,
                               .since = start,
                               .end = walker->time,
                               .thread = job->thread,
                               .state = BEHAVIOUR_BLOCKING};
    const struct cause cause = step_cause_of_unsent_answer(&walker->context, &step);
    give(walker, &step, &cause);
}

/* A thread that had the job to itself shows in its own waits the calls that a total stands for. */
static bool is_seen_on_thread(const struct job *job, const struct segment *call)
{
    const struct segment *work =
        call->total_time ? job_work_at(job, call->thread, call->start) : NULL;
    return work && work->end >= call->end;
}

/* It stops short if the work is cancelled. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by `tier`
static void walk_segments(struct job_walker *walker, nanos from)
{
    const struct job *job = walker->context.job;
    thread_id thread = job->thread;
    pass_unsent_answer(walker, from);
    for (size_t i = job->calls.count; i-- > 0 && job->calls.items[i].end > from;) {
        const struct segment *call = &job->calls.items[i];
        /* Of calls that were open together, the job waited for the one that was answered last. */
        if (call->end > walker->time || is_seen_on_thread(job, call))
            continue;
        walk_leg(walker, thread, call->end);
        if (walker->time > call->end)
            return;
        pass_call(walker, call, MAX(from, call->start));
        thread = call->thread;
    }
    walk_leg(walker, thread, from);
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by `tier`
static void walk_from(struct job_walker *walker, nanos from)
{
    const struct analysis *analysis = walker->context.analysis;
    const struct job *job = walker->context.job;
    if (job->kind != JOB_REQUEST) {
        walk_segments(walker, from);
        return;
    }
    if (!walker->context.series.calls)
        walker->context.series = series_find(analysis, job);
    const struct segment handed =
        job_task(job) ? (struct segment){0} : handovers_find(analysis, job);
    struct kept_job with_worker = {0};
    if (handed.thread) {
        job_keep(&with_worker, job);
        segments_add(&with_worker.segments, &handed);
        with_worker.job.thread = handed.thread;
        job_take_segments(&with_worker.job, &with_worker.segments);
        walker->context.job = &with_worker.job;
    }
    walk_segments(walker, from);
    walker->context.job = job;
    VEC_FREE(&with_worker.segments);
}

void job_walk(const struct analysis *analysis, const struct job *job, struct job_walk_sink sink)
{
    walk_from(&(struct job_walker){{analysis, .job = job}, sink, .time = job->end}, job->start);
}
