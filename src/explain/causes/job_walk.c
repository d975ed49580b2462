/* A job is walked back from its end in legs, which its calls divide:
 *
 *     start                                                        end
 *       |--- the sender ---|====== a call ======|--- the finisher ---|
 *
 * A call is walked in the peer if that was recorded too, and is otherwise one step. Each step of
 * the walk is cut wherever its way of reaching the job changes. */
#include "explain/causes/job_walk.h"

#include "base/invariant.h"
#include "explain/jobs/open_calls.h"
#include "explain/thresholds.h"

struct job_walker {
    const struct analysis *analysis;
    const struct job *job;
    struct job_walk_sink sink;
    const char *peer;  /* while the walk is inside a call */
    nanos time;        /* that the steps have reached */
    bool has_waited;   /* the walk has met a wait */
    bool awaits_timer; /* that first wait was an event loop's, and its timer ended it */
    /* The call that ends the leg in hand, as long as the job may have been queueing to make it. */
    const struct peer_call *next_call;
};

/* Whether the thread was then working for another job, with this one waiting its turn. */
static bool is_for_another(const struct job *job, thread_id thread, nanos time)
{
    if (job->kind != JOB_REQUEST || (thread != job->thread && thread != job->first_thread))
        return false;
    return !(thread == job->first_thread && job->taken <= time && time < job->left) &&
           !(thread == job->thread && job->resumed <= time);
}

/* A thread that was idle when the request came is on its way to read it. */
static bool is_getting_to_it(const struct job *job, const struct slice *step)
{
    return step->end <= job->taken && step->start > job->start &&
           (step->state == BEHAVIOUR_OVERHEAD || job->taken - step->start < WAKE_TO_READ_MAX ||
            (step->state == BEHAVIOUR_PREEMPTED && step->ended_by != WAKE_UNKNOWN));
}

static struct stall stall_of_wait(const struct followed_wait *wait, enum stall_kind kind)
{
    return (struct stall){.start = wait->since,
                          .end = wait->end,
                          .thread = wait->waiter.thread,
                          .object = wait->waiter.object,
                          .kind = kind};
}

static void set_route(const struct job_walker *walker, const struct slice *step,
                      const struct route *route, struct cause *cause)
{
    const struct job *job = walker->job;
    const bool is_own_thread = step->thread == job->thread || step->thread == job->first_thread;
    /* A job that is handed to an idle thread has not been waiting for whoever hands it over. */
    const bool queued = route->queue.since <= step->start &&
                        !(route->queue.for_work && is_own_thread && job->kind != JOB_RUN);
    cause->peer = walker->peer ? walker->peer : queued ? route->queue.peer : NULL;
    if (route->inferred_since <= step->start)
        cause->flags |= CAUSE_INFERRED;
    if (route->lock.since <= step->start) {
        cause->through = THROUGH_LOCK;
        cause->waiter = route->lock.waiter;
        cause->holder = step->thread == route->holder.thread
                            ? (struct party){step->thread, route->lock.waker_stack, 0}
                            : route->holder;
        cause->worst = stall_of_wait(&route->lock, STALL_LOCK);
    } else if (!walker->peer && !is_getting_to_it(job, step) &&
               is_for_another(job, queued ? route->queue.waiter.thread : step->thread,
                              step->start)) {
        cause->through = THROUGH_REQUEST;
    } else if (queued) {
        cause->through = THROUGH_QUEUE;
        cause->waiter = route->queue.waiter;
        cause->worst = stall_of_wait(&route->queue, STALL_WAIT);
    } else if (walker->peer) {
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

static enum cause_what what_ended(const struct object *object, const struct slice *wait)
{
    if (wait->ended_by == WAKE_TIMER)
        return WHAT_SLEEP;
    if (wait->ended_by == WAKE_DISK)
        return WHAT_DISK;
    if (wait->ended_by == WAKE_NETWORK)
        return WHAT_PEER;
    /* A poll may be for anything, and a lock's holder may be doing anything. */
    if ((object->kind == OBJECT_POLL && wait->ended_by != WAKE_THREAD) ||
        (object->kind == OBJECT_FILE && object_is_lock(object)))
        return WHAT_UNKNOWN;
    return OBJECT_KINDS[object->kind].what;
}

/* A request that is put aside, and calls a peer as soon as that has answered others, was waiting
 * for a connection to it. An idle wait that no such call spans shows that it was not. */
static bool blame_busy_peer(struct job_walker *walker, const struct slice *wait,
                            struct cause *cause)
{
    const struct trace *trace = walker->analysis->trace;
    const struct peer_call *call = walker->next_call;
    if (!call || walker->job->kind != JOB_REQUEST ||
        call->start - walker->job->start < LARGE_EACH_JOB_FOR_PEER)
        return false;
    if (!open_calls_precede(walker->analysis, call, wait->start, wait->end)) {
        walker->next_call = wait->end - wait->start < STALL_MIN ? call : NULL;
        return false;
    }
    set_reason(cause,
               (struct wait_reason){
                   REASON_PEER, true,
                   .subject = names_text(&trace->names, trace_endpoint(trace, call->peer)->name)});
    cause->through = THROUGH_REQUEST;
    cause->waiter = (struct party){0};
    return true;
}

/* An event loop that goes idle in the middle of a request has put it aside for something. A call
 * or a timer may show what. A thread that serves no other is waiting for the request's own client.
 */
static void describe_idle_loop(struct job_walker *walker, const struct slice *wait,
                               struct cause *cause)
{
    const struct job *job = walker->job;
    if (!walker->has_waited)
        walker->awaits_timer = wait->ended_by == WAKE_TIMER;
    if (cause->reason == REASON_UNSEEN && !cause->peer)
        return;
    const bool is_own =
        job->left == job->end && wait->thread == job->first_thread && wait->start >= job->taken;
    /* A thread that sleeps on while this request waits to be read is tied to another client. */
    if (!cause->peer && cause->reason == REASON_CLIENT && wait->end <= job->taken &&
        wait->end - wait->start >= STALL_MIN) {
        cause->through = THROUGH_REQUEST;
        cause->waiter = (struct party){0};
        return;
    }
    if (!cause->peer && !is_own && blame_busy_peer(walker, wait, cause))
        return;
    if (cause->peer) {
        set_reason(cause, (struct wait_reason){.kind = REASON_PEER, .subject = cause->peer});
        cause->peer = NULL;
    } else if (!is_own || cause->what != WHAT_PEER) {
        set_reason(cause, (struct wait_reason){0});
        cause->what = walker->awaits_timer ? WHAT_SLEEP : WHAT_UNKNOWN;
        cause->flags |= walker->awaits_timer ? CAUSE_TIMED_OUT : CAUSE_SET_ASIDE;
    }
    cause->through = THROUGH_NOTHING;
    cause->waiter = (struct party){0};
}

static void describe_wait(struct job_walker *walker, const struct slice *wait, struct cause *cause)
{
    const struct analysis *analysis = walker->analysis;
    const struct object *object = trace_object(analysis->trace, wait->object);
    const struct wait_reason reason = sites_reason(analysis, wait);
    const bool for_work = sites_is_for_work(analysis, wait->thread, wait);
    const bool is_in_job = walker->job->kind == JOB_REQUEST || walker->job->kind == JOB_SPAN;
    cause->culprit.stack = wait->stack;
    cause->culprit.object = wait->object;
    /* A runtime's loop waits for its timers where it waits for work. */
    if (reason.kind && reason.kind != REASON_HOUSEKEEPING)
        set_reason(cause, reason);
    else
        cause->what = what_ended(object, wait);
    if (wait->ended_by == WAKE_UNFINISHED || wait->ended_by == WAKE_UNRESOLVED)
        cause->flags |= cause->what == WHAT_UNKNOWN ? CAUSE_UNFINISHED : 0;

    const bool is_next_in_line =
        cause->through == THROUGH_LOCK &&
        trace_object(analysis->trace, cause->waiter.object)->name == object->name;
    if ((cause->through != THROUGH_LOCK || is_next_in_line) && object_is_lock(object) &&
        cause->what != WHAT_SLEEP && !REASON_KINDS[reason.kind].is_final) {
        cause->through = THROUGH_LOCK;
        cause->waiter = cause->culprit;
        /* The walk cannot follow a holder in a program that was not recorded, but it can name it.
         */
        const bool is_outside =
            wait->waker && !trace_thread(analysis->trace, wait->waker)->in_kernel;
        cause->holder = (struct party){.thread = is_outside ? wait->waker : wait->holder};
        cause->what = is_outside && cause->what == WHAT_UNKNOWN ? WHAT_PEER : cause->what;
        cause->worst = (struct stall){wait->start, wait->end, .thread = wait->thread,
                                      .object = wait->object, .kind = STALL_LOCK};
    } else if (cause->through == THROUGH_NOTHING && walker->job->flags & JOB_BLURRED &&
               (for_work || cause->what == WHAT_SLEEP || cause->what == WHAT_UNKNOWN)) {
        /* What looks like the wait for a late answer may be the pause before a push. */
        *cause = (struct cause){.culprit = cause->culprit,
                                .worst = cause->worst,
                                .flags = CAUSE_SET_ASIDE | CAUSE_PACING};
    } else if (cause->through != THROUGH_LOCK && is_in_job && for_work &&
               (object->kind == OBJECT_POLL || REASON_KINDS[reason.kind].for_work) &&
               reason.kind != REASON_PEER) {
        describe_idle_loop(walker, wait, cause);
    } else if ((for_work || walker->job->flags & JOB_UNFINISHED) && !is_in_job &&
               cause->through == THROUGH_NOTHING &&
               ((cause->what == WHAT_SLEEP && !reason.kind) ||
                reason.kind == REASON_HOUSEKEEPING)) {
        cause->flags |= CAUSE_PACING;
    } else if (cause->what == WHAT_SLEEP && wait->flags & SLICE_TIMED_OUT) {
        cause->flags |= CAUSE_TIMED_OUT;
    }
    walker->has_waited = true;
}

/* Each class has waits four times as long as the one before. */
static uint8_t class_of(nanos length)
{
    return (uint8_t)((64 - __builtin_clzll((uint64_t)(length / MILLISECOND) | 1)) / 2);
}

static void give(struct job_walker *walker, const struct slice *step, struct cause *cause)
{
    INVARIANT(step->end == walker->time && step->start < step->end);
    cause->time = step->end - step->start;
    cause->culprit_class = cause->culprit.object ? class_of(cause->time) : 0;
    cause->waiter_class =
        cause->waiter.object ? class_of(cause->worst.end - cause->worst.start) : 0;
    walker->time = step->start;
    walker->sink.step(walker->sink.receiver, step, cause);
}

static void give_piece(struct job_walker *walker, const struct slice *step,
                       const struct route *route)
{
    static const enum stall_kind KINDS[BEHAVIOUR_COUNT] = {
        STALL_BUSY, STALL_BUSY, STALL_RUNNABLE, STALL_WAIT, STALL_RUNNABLE, STALL_BUSY};
    struct cause cause = {.culprit.thread = step->thread,
                          .worst = {step->start, step->end, .thread = step->thread,
                                    .object = step->state == BEHAVIOUR_BLOCKING ? step->object : 0,
                                    .kind = KINDS[step->state]}};
    set_route(walker, step, route, &cause);
    if (step->state <= BEHAVIOUR_IMPACT) {
        cause.what = WHAT_RUNNING;
    } else if (step->state == BEHAVIOUR_BLOCKING) {
        describe_wait(walker, step, &cause);
    } else if (step->state != BEHAVIOUR_UNKNOWN) {
        const struct wait_reason reason = sites_reason(walker->analysis, step);
        cause.what = WHAT_CPU;
        /* A thread that is waking up may still carry the reason of the wait that has ended. */
        if (REASON_KINDS[reason.kind].what == WHAT_CPU || reason.kind == REASON_QUOTA ||
            reason.kind == REASON_SUSPEND)
            set_reason(&cause, reason);
        else if (step->state == BEHAVIOUR_OVERHEAD)
            cause.flags |= CAUSE_WAKING;
        else
            cause.rival = step->rival;
    }
    if (pools_is_full(walker->analysis, step->thread, step->start))
        cause.flags |= CAUSE_POOL_FULL;
    give(walker, step, &cause);
}

static void take_step(void *receiver, const struct slice *step, const struct route *route)
{
    struct job_walker *walker = receiver;
    const struct job *job = walker->job;
    const nanos edges[] = {route->lock.since, route->queue.since, job->taken, job->left,
                           job->resumed};
    struct slice piece = *step;
    for (; piece.end > step->start; piece.end = piece.start) {
        piece.start = step->start;
        for (size_t i = 0; i < COUNT_OF(edges); i++)
            piece.start = edges[i] > piece.start && edges[i] < piece.end ? edges[i] : piece.start;
        piece.since = piece.start;
        give_piece(walker, &piece, route);
    }
}

static void take_crossing(void *receiver, const struct slice *crossing, const struct slice *wait)
{
    const struct job_walker *walker = receiver;
    struct slice whole = *wait;
    whole.thread = crossing->thread;
    walker->sink.wait(walker->sink.receiver, &whole, crossing->waker);
}

static void walk_leg(struct job_walker *walker, thread_id thread, nanos from)
{
    const struct walk walk = {walker->job->kind == JOB_RUN ? WALK_RUN : WALK_JOB, thread, from,
                              walker->time, walker->job};
    walk_back(walker->analysis, &walk, (struct walk_sink){take_step, take_crossing, walker});
}

static void pass_call(struct job_walker *walker, const struct peer_call *call)
{
    const struct trace *trace = walker->analysis->trace;
    const char *peer = names_text(&trace->names, trace_endpoint(trace, call->peer)->name);
    const struct thread *answerer = trace_thread(trace, call->answerer);
    if (call->answerer && !answerer->outside_filter && answerer->start < walker->time &&
        walker->time <= answerer->end) {
        walker->peer = peer;
        walk_leg(walker, call->answerer, call->start);
        walker->peer = NULL;
        return;
    }
    /* If the sender slept through the call, that wait says where in the code it was made. */
    struct slice step = {0};
    if (!store_slice_at(walker->analysis->store, track_of_thread(call->sender), walker->time - 1,
                        &step) ||
        step.state != STATE_WAITING || sites_is_for_work(walker->analysis, call->sender, &step))
        step = (struct slice){.stack = call->stack};
    if (step.object) {
        step.thread = call->sender;
        walker->sink.wait(walker->sink.receiver, &step, false);
    }
    step.start = step.since = call->start;
    step.end = walker->time;
    step.thread = call->sender;
    step.state = BEHAVIOUR_BLOCKING;
    struct cause cause = {.culprit = {call->sender, step.stack, step.object},
                          .worst = {step.start, step.end, .thread = call->sender,
                                    .object = step.object, .kind = STALL_WAIT}};
    set_reason(&cause, (struct wait_reason){REASON_PEER, call->inferred, .subject = peer});
    give(walker, &step, &cause);
}

void job_walk(const struct analysis *analysis, const struct job *job, struct job_walk_sink sink)
{
    struct job_walker walker = {analysis, job, sink, .time = job->end};
    thread_id thread = job->thread;
    for (size_t i = job->call_count; i-- > 0;) {
        const struct peer_call *call = &job->calls[i];
        /* Of calls that were open together, the job waited for the one that was answered last. */
        if (call->end > walker.time || call->start == call->end)
            continue;
        walk_leg(&walker, thread, call->end);
        if (walker.time > call->end) /* The work was cancelled. */
            return;
        walker.next_call = NULL;
        pass_call(&walker, call);
        walker.next_call = call;
        thread = call->sender;
        walker.has_waited = true;
    }
    walk_leg(&walker, thread, job->start);
}
