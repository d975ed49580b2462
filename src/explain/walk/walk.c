/* The walk stands on one thread at one time, and only ever moves back in time or across to a
 * waker. Following a lock's holder is a detour: it ends where the wait began, back on the waiter.
 *
 * Invariant: each detour on the stack ends later than the one below it, and later than `from`. */
#include "explain/walk/walk.h"

#include "base/invariant.h"
#include "base/progress.h"
#include "explain/sites/own_threads.h"
#include "explain/sites/sites.h"
#include "explain/sites/whole_waits.h"
#include "explain/thresholds.h"
#include "explain/walk/carriers.h"
#include "explain/walk/exits.h"

/* Inferred wakers can point at each other. No true chain of waits is this long. */
#define HOPS_IN_PLACE_MAX 4096
/* So many moments of a thread's life tell whether it mostly worked. */
#define JOINER_LOOKS 16
/* A longer chain of waits than this is not followed to find who feels a delay. */
#define CHAIN_LINKS_MAX 6

/* The next thread on the path waits for `object` from `since` on. */
struct follower {
    object_id object;
    nanos since;
    thread_id thread;
};

#define NO_FOLLOWER ((struct follower){0, NANOS_MAX, 0})

struct detour {
    thread_id waiter;
    nanos until;
    struct follower follower;
    struct route route;
};

struct walker {
    const struct analysis *analysis;
    const struct walk *walk;
    struct walk_sink sink;
    thread_id thread;
    nanos time;
    nanos ran_at; /* when the thread ran after the wait that the walk is about to reach */
    struct follower follower;
    struct route route;
    VEC(struct detour) detours;
    struct map helpers; /* by thread: 1 + whether it is a runtime's own, once that has been asked */
    uint32_t hops_in_place;
    bool has_stopped;
};

static bool is_detailed(const struct walker *walker)
{
    return walker->walk->purpose != WALK_PATH;
}

static bool is_on_task(const struct walker *walker)
{
    return trace_is_task(walker->analysis->trace, walker->thread);
}

static nanos limit(const struct walker *walker)
{
    return walker->detours.count ? VEC_LAST(&walker->detours)->until : walker->walk->from;
}

static void step(struct walker *walker, const struct slice *slice, nanos start,
                 enum behaviour behaviour, object_id object)
{
    start = MAX(start, limit(walker));
    if (start >= walker->time)
        return;
    struct slice part = is_detailed(walker) ? *slice : (struct slice){0};
    part.start = part.since = start;
    part.end = walker->time;
    part.state = (uint8_t)behaviour;
    part.thread = walker->thread;
    part.object = object;
    part.rival = slice->rival;
    walker->sink.step(walker->sink.receiver, &part, &walker->route);
    walker->time = start;
    walker->hops_in_place = 0;
}

static void move_to(struct walker *walker, thread_id thread, struct follower follower)
{
    walker->thread = thread;
    walker->follower = follower;
    walker->ran_at = walker->time;
    walker->hops_in_place++;
}

static bool can_follow(const struct walker *walker, thread_id other)
{
    const struct thread *thread = trace_thread(walker->analysis->trace, other);
    const bool is_seen = other && !thread->in_kernel && !thread->outside_filter;
    const bool allowed = is_detailed(walker) ? is_seen : walker->analysis->program.members[other];
    const bool is_alive = thread->start <= walker->time && walker->time <= thread->end;
    return allowed && is_alive && other != walker->thread &&
           walker->hops_in_place < HOPS_IN_PLACE_MAX;
}

static void cross(struct walker *walker, const struct slice *wait, thread_id waker)
{
    const struct slice crossing = {.since = MAX(wait->since, limit(walker)),
                                   .start = walker->time,
                                   .end = walker->ran_at,
                                   .thread = walker->thread,
                                   .waker = waker,
                                   .object = wait->object,
                                   .stack = wait->stack,
                                   .flags = wait->flags & SLICE_INFERRED};
    walker->sink.cross(walker->sink.receiver, &crossing, wait);
}

/* A waiter that lost races may have had several holders. This one answers only for the parts
 * since another thread last released the lock. */
static nanos holder_answers_from(const struct walker *walker, const struct slice *wait)
{
    struct slice part = *wait;
    if (is_on_task(walker))
        return wait->start;
    while (part.start > MAX(wait->since, limit(walker)) &&
           store_slice_at(walker->analysis->store, track_of_thread(walker->thread), part.start - 1,
                          &part)) {
        if (part.state == STATE_WAITING && part.object == wait->object && part.waker &&
            part.waker != wait->waker)
            return part.end;
    }
    return wait->since;
}

/* A wait that never ended leads to the lock's holder, unless that leads round in a circle. */
static thread_id next_thread(const struct walker *walker, const struct slice *wait)
{
    if (wait->ended_by == WAKE_UNFINISHED &&
        !whole_waits_circle(walker->analysis, walker->thread, walker->time - 1))
        return wait->holder;
    return wait->ended_by == WAKE_THREAD ? wait->waker : 0;
}

static bool spans_most_of_run(const struct analysis *analysis, nanos since, nanos end)
{
    return end - since > (analysis->program.end - analysis->program.start) / 2;
}

/* The JVM and CPython join threads through conditions and semaphores, which the thread signals as
 * it exits. */
static bool is_join(const struct walker *walker, const struct slice *wait, thread_id waker)
{
    const struct thread *thread = trace_thread(walker->analysis->trace, waker);
    const struct object *object = trace_object(walker->analysis->trace, wait->object);
    if (object_is_join(object))
        return true;
    if (!object_is_futex(object) || sites_is_lock(walker->analysis, walker->thread, wait))
        return false;
    const bool exits_next = thread->exited && thread->end - wait->end < DELAY_MIN;
    const bool spans_its_life = wait->end - wait->since > (thread->end - thread->start) / 2;
    return exits_next && spans_its_life;
}

/* A join is how a run waits for its work. In one round of a loop, it is the place to look at. */
static bool is_untelling_join(const struct walker *walker, const struct slice *wait,
                              thread_id waker)
{
    const bool is_in_round = walker->walk->job->kind == JOB_CYCLE &&
                             object_is_join(trace_object(walker->analysis->trace, wait->object));
    return !is_in_round && is_join(walker, wait, waker);
}

static bool is_resting(const struct analysis *analysis, const struct slice *slice)
{
    return slice->state == STATE_WAITING && !(slice->flags & SLICE_UNINTERRUPTIBLE) &&
           !object_is_lock(trace_object(analysis->trace, slice->object));
}

/* A thread that works until it is done, then sets a flag and joins a helper, waits only a moment.
 * The helper's past did not decide when the run ended, though nothing in the trace shows the flag.
 * Had the helper been needed, the joiner would have been as good as finished all the same. */
static bool was_told_to_stop(const struct walker *walker, const struct slice *join)
{
    const struct analysis *analysis = walker->analysis;
    const nanos start =
        MAX(trace_thread(analysis->trace, walker->thread)->start, walker->walk->from);
    const nanos life = join->end - start;
    int idle = 0;
    if (join->end - join->since > life / 100 * BRIEF_JOIN_SHARE)
        return false;
    for (int look = 0; look < JOINER_LOOKS; look++) {
        struct slice slice;
        const nanos time = start + life / JOINER_LOOKS * look + life / JOINER_LOOKS / 2;
        const bool is_alive =
            store_slice_at(analysis->store, track_of_thread(walker->thread), time, &slice);
        idle += !is_alive || is_resting(analysis, &slice);
    }
    return idle < JOINER_LOOKS / 2;
}

/* A thread that has one request to itself is not idle in the middle of it. Stacks are rationed, so
 * this is all that tells some of its waits for another such thread from those for its client. */
static bool is_bare_wait_for_sibling(const struct walker *walker, const struct slice *wait,
                                     thread_id waker)
{
    const struct job *job = walker->walk->job;
    const bool *serves = walker->analysis->sites.serves;
    const bool is_in_request =
        job_has_thread_to_itself(job) && walker->thread == job->thread && wait->since >= job->taken;
    return !wait->stack && is_in_request && serves[walker->thread] && serves[waker];
}

/* The wait that is nearest to the job says most, unless it is only a thread that is idle, or one
 * that sits out most of a run at no known place. */
static bool has_telling_wait(const struct walker *walker)
{
    const struct followed_wait *queue = &walker->route.queue;
    if (queue->since >= walker->time)
        return false;
    if (walker->walk->purpose == WALK_JOB)
        return !queue->for_work;
    return sites_stack_info(walker->analysis, queue->waiter.stack)->site ||
           !spans_most_of_run(walker->analysis, queue->since, queue->end);
}

/* Returns whether the walk is to come back to the waiter, where the wait began. */
static bool add_to_route(struct walker *walker, const struct slice *wait, thread_id waker)
{
    const struct analysis *analysis = walker->analysis;
    struct route *route = &walker->route;
    const struct wait_reason reason = sites_reason(analysis, wait);
    const bool is_lock = sites_is_lock(analysis, walker->thread, wait) ||
                         (!reason.kind && is_bare_wait_for_sibling(walker, wait, waker));
    const struct followed_wait followed = {
        {walker->thread, wait->stack, wait->object},
        waker,
        wait->waker_stack,
        wait->since,
        wait->end,
        reason.kind == REASON_PEER ? reason.subject : NULL,
        .for_work = !is_lock && sites_is_for_work(analysis, walker->thread, wait)};
    /* Whoever is ahead in the queue waits for the same holder, however it came to be followed. */
    const bool is_in_line = route->lock.since < walker->time && is_on_task(walker) &&
                            wait->object == route->lock.waiter.object;
    if (is_in_line) {
        route->inferred_since = NANOS_MAX;
        route->lock.waker_stack = wait->waker_stack;
    }
    if (wait->flags & SLICE_INFERRED)
        route->inferred_since = MIN(route->inferred_since, wait->since);

    const enum walk_purpose purpose = walker->walk->purpose;
    const bool is_awaited = has_telling_wait(walker);
    /* A lock says more than the wait that led to it, if it is known to be one. */
    const bool is_plain_lock = object_is_lock(trace_object(analysis->trace, wait->object));
    const bool says_more = !is_awaited || route->queue.peer || is_plain_lock;
    const bool is_idle_helper =
        purpose == WALK_RUN && sites_is_surely_for_work(analysis, walker->thread, wait);
    if (route->lock.since < walker->time) {
        /* A holder that is itself still waiting for the lock is only next in line. */
        if (walker->thread == route->holder.thread)
            route->holder = wait->object == route->lock.waiter.object
                                ? (struct party){.thread = waker}
                                : followed.waiter;
    } else if (is_lock && says_more) {
        route->lock = followed;
        route->holder = (struct party){.thread = waker};
    } else if (!is_awaited && !is_idle_helper && !is_untelling_join(walker, wait, waker)) {
        route->queue = followed;
    }
    if (purpose == WALK_RUN && is_join(walker, wait, waker))
        return was_told_to_stop(walker, wait);
    if (is_lock)
        return !analysis->program.key.follow_holders;
    /* A job comes from whoever hands it over, but never from a peer that only answers a call. */
    return purpose == WALK_JOB && (!followed.for_work || followed.peer);
}

static bool is_helper(struct walker *walker, thread_id thread)
{
    if (!map_get(&walker->helpers, 0, thread))
        map_put(&walker->helpers, 0, thread,
                1 + own_threads_begins_as_helper(walker->analysis, thread));
    return map_get(&walker->helpers, 0, thread) > 1;
}

/* A runtime's helper may hold a thread up, as the JVM's do at a safepoint and at its exit. What it
 * did before that wait began has no bearing on the run. */
static bool meets_helper(struct walker *walker, thread_id waker)
{
    return walker->walk->purpose != WALK_JOB && is_helper(walker, waker) &&
           !is_helper(walker, walker->thread);
}

static void follow(struct walker *walker, const struct slice *wait, thread_id waker)
{
    const struct analysis *analysis = walker->analysis;
    const bool is_lock = object_is_lock(trace_object(analysis->trace, wait->object));
    struct detour detour = {walker->thread, wait->since, walker->follower, walker->route};
    const bool comes_back = is_detailed(walker) ? add_to_route(walker, wait, waker)
                                                : is_lock && !analysis->program.key.follow_holders;
    /* Of a task's waker, only what it did during the wait is sure to be kept. */
    if (comes_back || is_on_task(walker) || meets_helper(walker, waker)) {
        detour.until = holder_answers_from(walker, wait);
        INVARIANT(detour.until < walker->time);
        if (detour.until > limit(walker))
            VEC_PUSH(&walker->detours, detour);
    }
    move_to(walker, waker, (struct follower){wait->object, wait->since, walker->thread});
}

static void pass_wait(struct walker *walker, struct slice *wait)
{
    const struct analysis *analysis = walker->analysis;
    /* A thread that was only joining others had no say in when its process ended. */
    const bool is_for_others =
        walker->follower.thread || object_is_join(trace_object(analysis->trace, wait->object));
    const thread_id ender =
        is_for_others && !is_on_task(walker) ? exits_ender_of(analysis, walker->thread, wait) : 0;
    if (ender && can_follow(walker, ender)) {
        move_to(walker, ender, walker->follower);
        return;
    }
    const thread_id next = next_thread(walker, wait);
    const bool is_final =
        is_detailed(walker) && REASON_KINDS[sites_reason(analysis, wait).kind].is_final;
    /* The preload library sees a child only from its exec on, when its parent already waits. */
    const struct thread *other = trace_thread(analysis->trace, next);
    const bool leads_back = other->creator == walker->thread && other->start >= walker->time;
    const bool has_waker = !is_final && !leads_back && can_follow(walker, next);
    wait->thread = walker->thread;
    if (walker->sink.stops_at && !walker->detours.count)
        walker->has_stopped =
            walker->sink.stops_at(walker->sink.receiver, wait, has_waker, &walker->route);
    if (walker->has_stopped)
        return;
    if (!has_waker) {
        cross(walker, wait, 0);
        step(walker, wait, wait->start, BEHAVIOUR_BLOCKING, wait->object);
        walker->ran_at = walker->time;
        return;
    }
    if (is_detailed(walker))
        wait->since = whole_waits_first_began(analysis, walker->thread, wait);
    cross(walker, wait, wait->waker);
    follow(walker, wait, next);
}

/* Background threads that never rest keep a run's walk to themselves. Others may all the while be
 * waiting for them, and it is their wait that the user feels. So this follows who waits for whom,
 * from the thread that finishes the run, to see if that leads to where the walk is. */
static void find_who_waits(struct walker *walker)
{
    const struct analysis *analysis = walker->analysis;
    struct followed_wait felt = {0};
    struct slice wait = {.waker = walker->walk->thread};
    for (int links = 0; wait.waker != walker->thread; links++) {
        const thread_id thread = wait.waker;
        if (links == CHAIN_LINKS_MAX ||
            !store_slice_at(analysis->store, track_of_thread(thread), walker->time - 1, &wait))
            return;
        const bool awaits_thread = wait.state == STATE_WAITING && wait.waker;
        if (!awaits_thread || object_is_lock(trace_object(analysis->trace, wait.object)))
            return;
        if (!felt.waker && !is_join(walker, &wait, wait.waker) &&
            !spans_most_of_run(analysis, wait.since, wait.end) &&
            !sites_is_surely_for_work(analysis, thread, &wait))
            felt = (struct followed_wait){{thread, wait.stack, wait.object},
                                          wait.waker,
                                          wait.waker_stack,
                                          wait.since,
                                          .end = wait.end};
    }
    if (felt.waker)
        walker->route.queue = felt;
}

static void pass_slice(struct walker *walker, struct slice *slice)
{
    switch (slice->state) {
    case STATE_WAITING:
        pass_wait(walker, slice);
        return;
    case STATE_WOKEN:
        if (slice->rival)
            step(walker, slice, slice->start, BEHAVIOUR_PREEMPTED, 0);
        else
            step(walker, slice, slice->start, BEHAVIOUR_OVERHEAD, slice->object);
        return;
    case STATE_RUNNING:
        step(walker, slice, MAX(slice->start, walker->follower.since), BEHAVIOUR_IMPACT,
             walker->follower.object);
        step(walker, slice, slice->start, BEHAVIOUR_CRUISE, 0);
        break;
    default:
        step(walker, slice, slice->start,
             slice->state == STATE_PREEMPTED ? BEHAVIOUR_PREEMPTED : BEHAVIOUR_UNKNOWN, 0);
        break;
    }
    walker->ran_at = walker->time;
}

/* A detour, on which the thread stands in for the task that the walk is on. */
static void go_to_carrier(struct walker *walker, const struct carried *carried)
{
    const struct detour detour = {walker->thread, carried->since, walker->follower, walker->route};
    if (detour.until > limit(walker))
        VEC_PUSH(&walker->detours, detour);
    walker->route.carried = *carried;
    move_to(walker, carried->thread, walker->follower);
}

static void pass_slice_or_carrier(struct walker *walker, struct slice *slice)
{
    const struct analysis *analysis = walker->analysis;
    const bool is_of_run = walker->walk->purpose != WALK_JOB;
    if (is_on_task(walker)) {
        const struct carried carried =
            carriers_look(analysis, walker->thread, is_of_run, walker->time, slice);
        if (can_follow(walker, carried.thread)) {
            go_to_carrier(walker, &carried);
            return;
        }
    } else if (is_of_run && walker->route.carried.since >= walker->time) {
        const thread_id task = carriers_main_task(analysis, walker->thread, walker->time, slice);
        if (can_follow(walker, task)) {
            move_to(walker, task, walker->follower);
            return;
        }
    }
    pass_slice(walker, slice);
}

/* Returns false where the walk must end. */
static bool pass_start(struct walker *walker)
{
    const struct thread *thread = trace_thread(walker->analysis->trace, walker->thread);
    const struct process *process = trace_process(walker->analysis->trace, thread->process);
    const thread_id creator = thread->inherited ? 0 : thread->creator;
    const thread_id before = process->main_task == walker->thread ? process->main : creator;
    if (can_follow(walker, before)) {
        move_to(walker, before, NO_FOLLOWER);
        return true;
    }
    if (!walker->detours.count && !is_detailed(walker))
        return false;
    /* Somebody still waits, for a thread of which the trace says nothing yet. */
    step(walker, &(struct slice){0}, 0, BEHAVIOUR_UNKNOWN, 0);
    return true;
}

void walk_back(const struct analysis *analysis, const struct walk *walk, struct walk_sink sink)
{
    struct walker walker = {
        .analysis = analysis, .walk = walk, .sink = sink, .time = walk->to, .route = NO_ROUTE};
    move_to(&walker, walk->thread, NO_FOLLOWER);
    for (uint64_t steps = 1; walker.time > walk->from && !walker.has_stopped; steps++) {
        if (steps % 65536 == 0 &&
            !progress_step("Walking the path", walk->to - walker.time, walk->to - walk->from))
            break;
        struct slice slice;
        if (walker.time <= limit(&walker)) {
            const struct detour detour = walker.detours.items[--walker.detours.count];
            move_to(&walker, detour.waiter, detour.follower);
            walker.route = detour.route;
        } else if (store_slice_at(analysis->store, track_of_thread(walker.thread), walker.time - 1,
                                  &slice)) {
            if (walk->purpose == WALK_RUN && walker.time - slice.start >= STALL_MIN)
                find_who_waits(&walker);
            pass_slice_or_carrier(&walker, &slice);
        } else if (!pass_start(&walker)) {
            break;
        }
    }
    VEC_FREE(&walker.detours);
    map_free(&walker.helpers);
}
