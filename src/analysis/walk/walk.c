/* The walk stands on one thread at one time, and only ever moves back in time or across to a
 * waker. Following a lock's holder is a detour: it ends where the wait began, back on the waiter.
 *
 * Invariant: each detour on the stack ends later than the one below it, and later than `from`. */
#include "analysis/walk/walk.h"

#include "analysis/walk/whole_waits.h"
#include "base/progress.h"

/* Inferred wakers can point at each other. No true chain of waits is this long. */
#define HOPS_IN_PLACE_MAX 4096

/* The next thread on the path waits for `object` from `since` on. */
struct follower {
    object_id object;
    nanos since;
};

#define NO_FOLLOWER ((struct follower){0, NANOS_MAX})

struct detour {
    thread_id waiter;
    nanos until;
    struct follower follower;
};

struct walker {
    const struct analysis *analysis;
    const struct walk *walk;
    struct slice_sink sink;
    thread_id thread;
    nanos time;
    nanos ran_at; /* when the thread ran after the wait that the walk is about to reach */
    struct follower follower;
    VEC(struct detour) detours;
    uint32_t hops_in_place;
};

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
    struct slice part = walker->walk->detailed ? *slice : (struct slice){0};
    part.start = part.since = start;
    part.end = walker->time;
    part.state = (uint8_t)behaviour;
    part.thread = walker->thread;
    part.object = object;
    part.rival = slice->rival;
    walker->sink.take(walker->sink.receiver, PATH_TRACK, &part);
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
    const bool allowed = walker->walk->any_process
                             ? other && !thread->in_kernel && !thread->glimpsed
                             : walker->analysis->program.members[other];
    return allowed && other != walker->thread && thread->start <= walker->time &&
           walker->time <= thread->end && walker->hops_in_place < HOPS_IN_PLACE_MAX;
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
    walker->sink.take(walker->sink.receiver, CROSSINGS_TRACK, &crossing);
}

/* A waiter that lost races may have had several holders. This one answers only for the parts
 * since another thread last released the lock. */
static nanos holder_answers_from(const struct walker *walker, const struct slice *wait)
{
    struct slice part = *wait;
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

static void pass_wait(struct walker *walker, const struct slice *wait)
{
    const struct analysis *analysis = walker->analysis;
    const thread_id next = next_thread(walker, wait);
    if (!can_follow(walker, next)) {
        cross(walker, wait, 0);
        step(walker, wait, wait->start, BEHAVIOUR_BLOCKING, wait->object);
        walker->ran_at = walker->time;
        return;
    }
    cross(walker, wait, wait->waker);
    if (object_is_lock(trace_object(analysis->trace, wait->object)) &&
        !analysis->program.key.follow_holders) {
        const nanos until = holder_answers_from(walker, wait);
        if (until > limit(walker))
            VEC_PUSH(&walker->detours, (struct detour){walker->thread, until, walker->follower});
    }
    move_to(walker, next, (struct follower){wait->object, wait->since});
}

static void pass_slice(struct walker *walker, const struct slice *slice)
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

/* Returns false where the walk must end. */
static bool pass_start(struct walker *walker)
{
    const struct thread *thread = trace_thread(walker->analysis->trace, walker->thread);
    if (!thread->inherited && can_follow(walker, thread->creator)) {
        move_to(walker, thread->creator, NO_FOLLOWER);
        return true;
    }
    if (!walker->detours.count && !walker->walk->any_process)
        return false;
    /* Somebody still waits, for a thread of which the trace says nothing yet. */
    step(walker, &(struct slice){0}, 0, BEHAVIOUR_UNKNOWN, 0);
    return true;
}

void walk_back(const struct analysis *analysis, const struct walk *walk, struct slice_sink sink)
{
    struct walker walker = {.analysis = analysis, .walk = walk, .sink = sink, .time = walk->to};
    move_to(&walker, walk->thread, NO_FOLLOWER);
    for (uint64_t steps = 1; walker.time > walk->from; steps++) {
        if (steps % 65536 == 0 &&
            !progress_step("Walking the path", walk->to - walker.time, walk->to - walk->from))
            break;
        struct slice slice;
        if (walker.time <= limit(&walker)) {
            const struct detour detour = walker.detours.items[--walker.detours.count];
            move_to(&walker, detour.waiter, detour.follower);
        } else if (store_slice_at(analysis->store, track_of_thread(walker.thread), walker.time - 1,
                                  &slice)) {
            pass_slice(&walker, &slice);
        } else if (!pass_start(&walker)) {
            break;
        }
    }
    VEC_FREE(&walker.detours);
}
