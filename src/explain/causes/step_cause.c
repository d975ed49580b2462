/* Time goes to a cause only on evidence. A step has one of these:
 *
 *     in the job's own work       what the thread did, or whoever it waited for
 *     outside it, on its thread   the same, but through another request: the job was queued
 *     an idle wait                nothing held the thread, so the job was parked, on a limit, on a
 *                                 timer, or on something that is not seen */
#include "explain/causes/step_cause.h"

#include "explain/sites/pacing.h"
#include "explain/sites/pools.h"
#include "explain/sites/sites.h"
#include "explain/thresholds.h"

/* Whether the thread was then working for another job, with this one waiting its turn. */
static bool is_for_another(const struct job *job, thread_id thread, nanos time)
{
    return job->kind == JOB_REQUEST && !job_work_at(job, thread, time) &&
           job_has_thread(job, thread);
}

/* A thread that was idle when the request came is on its way to read it. */
static bool is_getting_to_it(const struct job *job, const struct slice *step)
{
    if (step->end > job->taken || step->start <= job->start)
        return false;
    const bool is_waking = step->state == BEHAVIOUR_OVERHEAD ||
                           (step->state == BEHAVIOUR_PREEMPTED && step->ended_by != WAKE_UNKNOWN);
    return is_waking || job->taken - step->start < WAKE_TO_READ_MAX;
}

static struct stall stall_of_wait(const struct followed_wait *wait, enum stall_kind kind)
{
    return (struct stall){.start = wait->since,
                          .end = wait->end,
                          .thread = wait->waiter.thread,
                          .object = wait->waiter.object,
                          .kind = kind};
}

static void set_route(const struct step_context *context, const struct slice *step,
                      const struct route *route, struct cause *cause)
{
    const struct job *job = context->job;
    const bool is_followed = route->queue.since <= step->start;
    const bool is_handed_over = is_followed && route->queue.for_work;
    /* A job that is handed to an idle thread has not been waiting for whoever hands it over. */
    const bool is_back_on_own_thread =
        is_handed_over && job->kind != JOB_RUN && job_has_thread(job, step->thread);
    const bool is_awaited = is_followed && !is_back_on_own_thread;
    const thread_id serving =
        is_followed && !is_handed_over ? route->queue.waiter.thread : step->thread;
    if (is_awaited && route->queue.peer)
        cause->peer = route->queue.peer;
    if (route->inferred_since <= step->start)
        cause->flags |= CAUSE_INFERRED;
    const bool is_carried = route->carried.since <= step->start;
    const struct followed_wait *awaited =
        route->lock.since <= step->start ? &route->lock : &route->queue;
    if (awaited->since <= step->start && !(cause->flags & CAUSE_INFERRED) &&
        trace_is_task(context->analysis->trace, awaited->waiter.thread))
        cause->flags |= CAUSE_HOLDER_SEEN;
    if (route->lock.since <= step->start) {
        cause->is_behind = is_for_another(job, route->lock.waiter.thread, step->start);
        cause->through = THROUGH_LOCK;
        cause->waiter = route->lock.waiter;
        cause->holder = step->thread == route->holder.thread
                            ? (struct party){step->thread, route->lock.waker_stack, 0}
                            : route->holder;
        cause->worst = stall_of_wait(&route->lock, STALL_LOCK);
    } else if (is_carried
                   ? route->carried.is_for_others && job->kind == JOB_REQUEST
                   : !is_getting_to_it(job, step) && is_for_another(job, serving, step->start)) {
        cause->through = THROUGH_REQUEST;
    } else if (is_awaited) {
        cause->through = THROUGH_QUEUE;
        cause->waiter = route->queue.waiter;
        cause->worst = stall_of_wait(&route->queue, STALL_WAIT);
    } else if (context->peer) {
        cause->through = THROUGH_QUEUE;
    }
}

static void set_reason(struct cause *cause, struct wait_reason reason)
{
    cause->reason = reason.kind;
    cause->what = REASON_KINDS[reason.kind].what;
    cause->subject = reason.subject;
    cause->detail = reason.detail;
    cause->flags |= reason.inferred ? CAUSE_INFERRED : 0;
}

static void set_peer(struct cause *cause, const struct trace *trace, const struct segment *segment)
{
    const char *peer = names_text(&trace->names, trace_endpoint(trace, segment->peer)->name);
    set_reason(cause, (struct wait_reason){reason_of_answer_from(peer), segment->inferred,
                                           .subject = peer});
}

static void note_missing_answer(struct cause *cause, const struct slice *wait)
{
    if (cause->reason == REASON_DNS && wait->flags & SLICE_TIMED_OUT)
        cause->detail = "it gave no answer within the time limit";
}

static void set_limit(struct cause *cause, const struct segment *limit)
{
    cause->flags |= CAUSE_AT_LIMIT;
    cause->ceiling = limit->count;
    cause->limited = limit->peer;
}

static enum cause_what what_ended(const struct object *object, const struct slice *wait)
{
    if (wait->ended_by == WAKE_TIMER)
        return WHAT_SLEEP;
    if (wait->ended_by == WAKE_DISK)
        return WHAT_DISK;
    if (wait->ended_by == WAKE_NETWORK)
        return WHAT_PEER;
    /* A poll may be for anything, and a lock's holder may be doing anything. */
    const bool is_bare_poll = object->kind == OBJECT_POLL && wait->ended_by != WAKE_THREAD;
    const bool is_file_lock = object->kind == OBJECT_FILE && object_is_lock(object);
    return is_bare_poll || is_file_lock ? WHAT_UNKNOWN : OBJECT_KINDS[object->kind].what;
}

const struct segment *step_limit_before(const struct job *job, nanos time)
{
    const size_t earlier = VEC_COUNT_UP_TO(&job->limits, end, time - 1);
    const struct segment *limit = earlier < job->limits.count ? &job->limits.items[earlier] : NULL;
    return limit && limit->start < time ? limit : NULL;
}

bool step_is_idle(const struct step_context *context, const struct slice *wait)
{
    const struct analysis *analysis = context->analysis;
    const struct job *job = context->job;
    if (!jobs_are_recorded(job->kind) || !sites_is_for_work(analysis, wait->thread, wait) ||
        trace_is_task(analysis->trace, wait->thread))
        return false;
    const enum reason_kind reason = sites_reason(analysis, wait).kind;
    if (!reason_is_answer(reason))
        return REASON_KINDS[reason].for_work ||
               trace_object(analysis->trace, wait->object)->kind == OBJECT_POLL;
    /* The answer that ends a loop's wait is this job's only if the loop has no other. */
    const bool is_put_aside =
        wait->end > job->taken && is_for_another(job, wait->thread, wait->end - 1);
    return is_put_aside || step_limit_before(job, wait->end);
}

static struct cause bare_cause(const struct step_context *context, const struct slice *step)
{
    static const enum stall_kind KINDS[BEHAVIOUR_COUNT] = {
        [BEHAVIOUR_CRUISE] = STALL_BUSY,        [BEHAVIOUR_IMPACT] = STALL_BUSY,
        [BEHAVIOUR_OVERHEAD] = STALL_RUNNABLE,  [BEHAVIOUR_BLOCKING] = STALL_WAIT,
        [BEHAVIOUR_PREEMPTED] = STALL_RUNNABLE, [BEHAVIOUR_UNKNOWN] = STALL_BUSY};
    const bool waits = step->state == BEHAVIOUR_BLOCKING;
    const struct party culprit = {step->thread, waits ? step->stack : 0, waits ? step->object : 0};
    return (struct cause){.peer = context->peer,
                          .culprit = culprit,
                          .worst = {step->start, step->end, .thread = step->thread,
                                    .object = culprit.object, .kind = KINDS[step->state]}};
}

struct cause step_cause_of_call(const struct step_context *context, const struct slice *step,
                                const struct segment *call)
{
    struct cause cause = bare_cause(context, step);
    cause.through = context->peer ? THROUGH_QUEUE : THROUGH_NOTHING;
    set_peer(&cause, context->analysis->trace, call);
    note_missing_answer(&cause, step);
    return cause;
}

struct cause step_cause_of_unsent_answer(const struct step_context *context,
                                         const struct slice *step)
{
    struct cause cause = bare_cause(context, step);
    cause.through = context->peer ? THROUGH_QUEUE : THROUGH_NOTHING;
    set_reason(&cause, (struct wait_reason){.kind = REASON_UNSENT});
    return cause;
}

struct cause step_cause_of_parking(const struct step_context *context, const struct slice *step)
{
    const struct job *job = context->job;
    const struct segment *limit = step_limit_before(job, step->end);
    const struct wait_reason reason = sites_reason(context->analysis, step);
    const bool awaits_client = reason.kind == REASON_CLIENT;
    /* A thread that sleeps on while this request waits to be read is tied to another client. */
    const bool is_tied_up = step->end <= job->taken && step->end - step->start >= STALL_MIN;
    const bool has_no_other_client =
        job_has_thread_to_itself(job) && step->thread == job->thread && step->start >= job->taken;
    struct cause cause = bare_cause(context, step);
    if (limit) {
        set_peer(&cause, context->analysis->trace, limit);
        cause.culprit = (struct party){.thread = limit->thread};
        cause.through = THROUGH_REQUEST;
        set_limit(&cause, limit);
    } else if (awaits_client && is_tied_up) {
        set_reason(&cause, reason);
        cause.through = THROUGH_REQUEST;
    } else if (context->peer) {
        /* All that is known is that the peer took this long. */
        set_reason(&cause, (struct wait_reason){.kind = REASON_PEER, .subject = context->peer});
        cause.peer = NULL;
        cause.culprit = (struct party){.thread = context->caller ? context->caller : step->thread};
    } else if (reason.kind == REASON_UNSEEN || (awaits_client && has_no_other_client)) {
        set_reason(&cause, reason);
    } else {
        cause.what = context->awaits_timer ? WHAT_SLEEP : WHAT_UNKNOWN;
        cause.flags |= context->awaits_timer ? CAUSE_TIMED_OUT : CAUSE_SET_ASIDE;
    }
    return cause;
}

/* The walk ends at a wait for a lock whose holder it cannot follow. */
static bool ends_at_lock(const struct analysis *analysis, const struct slice *wait,
                         const struct cause *cause)
{
    const struct object *object = trace_object(analysis->trace, wait->object);
    if (!object_is_lock(object) || cause->what == WHAT_SLEEP ||
        REASON_KINDS[cause->reason].is_final)
        return false;
    const bool is_next_in_line =
        trace_object(analysis->trace, cause->waiter.object)->name == object->name;
    return cause->through != THROUGH_LOCK || is_next_in_line;
}

static void set_unfollowed_lock(const struct trace *trace, const struct slice *wait,
                                struct cause *cause)
{
    /* The walk cannot follow a holder in a program that was not recorded, but it can name it. */
    const bool is_outside = wait->waker && !trace_thread(trace, wait->waker)->in_kernel;
    cause->through = THROUGH_LOCK;
    cause->waiter = cause->culprit;
    /* One of the kernel's own threads, such as khugepaged, may hold one of the kernel's locks. */
    const bool was_released =
        is_outside ||
        (wait->waker && trace_object(trace, wait->object)->kind == OBJECT_KERNEL_LOCK);
    cause->holder = (struct party){.thread = was_released ? wait->waker : wait->holder};
    if (is_outside && cause->what == WHAT_UNKNOWN)
        cause->what = WHAT_PEER;
    cause->worst = (struct stall){wait->start, wait->end, .thread = wait->thread,
                                  .object = wait->object, .kind = STALL_LOCK};
}

/* A thread that stands still through several of a loop's rounds, and then goes on working, is held
 * back by it, as by RocksDB's rate limiter. GStreamer's source waits as long, but only once it has
 * finished. */
static bool is_throttled(const struct analysis *analysis, const struct slice *sleep,
                         const struct cause *cause)
{
    const struct stall *awaited = &cause->worst;
    const nanos round = MAX(HICCUP_MAX, sleep->end - sleep->start);
    const bool goes_on =
        trace_thread(analysis->trace, cause->waiter.thread)->end - awaited->end > HICCUP_MAX;
    return cause_is_awaited(cause) && goes_on && awaited->end - awaited->start >= round / 2 * 3;
}

/* Whether it is the sleep in which a loop waits for its next round. */
static bool is_pacing(const struct step_context *context, const struct slice *wait,
                      const struct cause *cause, enum reason_kind reason)
{
    if (jobs_are_recorded(context->job->kind) || cause_is_through_lock(cause))
        return false;
    /* A helper that never had work, such as OpenBLAS's, is not waiting for the loop. */
    const struct program *program = &context->analysis->program;
    const nanos awaited = cause_is_awaited(cause) ? cause->worst.end - cause->worst.start : 0;
    const bool sits_out_run = awaited > (program->end - program->start) / 2;
    /* A fixed sleep delays those that wait for its thread. A deadline is the pace of them all. */
    if (pacing_is_wait_for_deadline(context->analysis, wait->thread, wait))
        return sits_out_run || !is_throttled(context->analysis, wait, cause);
    if (context->job->kind == JOB_RUN && cause->through == THROUGH_NOTHING &&
        pacing_times_the_run(context->analysis, wait->thread, wait))
        return true;
    if (cause->through != THROUGH_NOTHING && !sits_out_run)
        return false;
    const bool sleeps = (cause->what == WHAT_SLEEP && !reason) || reason == REASON_HOUSEKEEPING;
    return sleeps && (context->job->flags & JOB_UNFINISHED ||
                      sites_is_for_work(context->analysis, wait->thread, wait));
}

static void describe_wait(const struct step_context *context, const struct slice *wait,
                          struct cause *cause)
{
    const struct analysis *analysis = context->analysis;
    const struct wait_reason reason = sites_reason(analysis, wait);
    /* A runtime's loop waits for its timers where it waits for work. */
    if (reason.kind && reason.kind != REASON_HOUSEKEEPING)
        set_reason(cause, reason);
    else
        cause->what = what_ended(trace_object(analysis->trace, wait->object), wait);
    note_missing_answer(cause, wait);
    const bool never_ends = wait->ended_by == WAKE_UNFINISHED || wait->ended_by == WAKE_UNRESOLVED;
    /* A task's last wait may have ended after the last look at it, as its request's answer shows.
     */
    const bool has_gone_on = context->job->kind == JOB_REQUEST &&
                             wait->thread == job_task(context->job) &&
                             !(context->job->flags & JOB_UNFINISHED);
    if (never_ends && !has_gone_on && cause->what == WHAT_UNKNOWN)
        cause->flags |= CAUSE_UNFINISHED;

    if (ends_at_lock(analysis, wait, cause)) {
        set_unfollowed_lock(analysis->trace, wait, cause);
    } else if (cause->through != THROUGH_LOCK && step_is_idle(context, wait)) {
        struct step_context inside = *context;
        inside.peer = cause->peer;
        inside.caller = cause->waiter.thread ? cause->waiter.thread : context->caller;
        *cause = step_cause_of_parking(&inside, wait);
    } else if (is_pacing(context, wait, cause, reason.kind)) {
        cause->what = WHAT_SLEEP;
        cause->flags |= CAUSE_PACING;
    } else if (cause->what == WHAT_SLEEP && wait->flags & SLICE_TIMED_OUT) {
        cause->flags |= CAUSE_TIMED_OUT;
    }
}

static void describe_wait_for_cpu(const struct analysis *analysis, const struct slice *step,
                                  struct cause *cause)
{
    const struct wait_reason reason = sites_reason(analysis, step);
    /* A thread that is waking up may still carry the reason of the wait that has ended. */
    const bool is_about_cpu = REASON_KINDS[reason.kind].what == WHAT_CPU ||
                              reason.kind == REASON_QUOTA || reason.kind == REASON_SUSPEND;
    cause->what = WHAT_CPU;
    if (is_about_cpu)
        set_reason(cause, reason);
    else if (step->state == BEHAVIOUR_OVERHEAD)
        cause->flags |= CAUSE_WAKING;
    else
        cause->rival = step->rival;
}

struct cause step_cause(const struct step_context *context, const struct slice *step,
                        const struct route *route)
{
    struct cause cause = bare_cause(context, step);
    set_route(context, step, route, &cause);
    if (behaviour_is_running(step->state))
        cause.what = WHAT_RUNNING;
    else if (step->state == BEHAVIOUR_BLOCKING)
        describe_wait(context, step, &cause);
    else if (step->state != BEHAVIOUR_UNKNOWN)
        describe_wait_for_cpu(context->analysis, step, &cause);
    /* A thread that waits for a connection to come free waits as it would for any lock. */
    const bool waits_for_others =
        cause_is_through_lock(&cause) || (cause_is_awaited(&cause) && cause.waiter.thread);
    const struct segment *limit =
        waits_for_others ? step_limit_before(context->job, step->end) : NULL;
    /* A task's wait for a pool is cut wherever the holder changes, so most parts end earlier. */
    const bool waits_for_pool =
        limit && trace_object(context->analysis->trace, cause.waiter.object)->kind == OBJECT_POOL;
    if (waits_for_pool || (limit && cause.worst.end >= limit->end - DELAY_MIN))
        set_limit(&cause, limit);
    if (pools_is_full(context->analysis, step->thread, step->start))
        cause.flags |= CAUSE_POOL_FULL;
    return cause;
}
