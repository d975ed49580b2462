/* Threads that end the trace waiting for locks that will never be released. */
#include "explain/findings/apart.h"

#include "explain/findings/stuck_tasks.h"
#include "explain/sites/sites.h"
#include "explain/sites/whole_waits.h"

/* A process that is killed wakes its threads, which take a few slices to die. */
#define SLICES_OF_DYING 8
#define STUCK_PLACES_MAX 6

struct stuck_waits {
    struct slice *items; /* with `thread` set */
    size_t count, capacity;
};

static bool is_stuck(const struct trace *trace, thread_id thread, const struct slice *slice)
{
    const bool is_long_wait =
        slice->state == STATE_WAITING && slice->end - slice->since >= DEADLOCK_MIN;
    const bool was_never_released = !slice->waker && slice->ended_by != WAKE_TIMER;
    const bool lasts_to_the_end = slice->holder || slice->ended_by == WAKE_UNFINISHED ||
                                  trace_thread(trace, thread)->end - slice->end < DEADLOCK_MIN;
    return is_long_wait && was_never_released && lasts_to_the_end &&
           object_is_lock(trace_object(trace, slice->object));
}

/* The wait for a lock that it was in when the trace or its process ended. */
static bool find_stuck_wait(const struct analysis *analysis, thread_id thread, struct slice *wait)
{
    struct cursor cursor = CURSOR(analysis->store, track_of_thread(thread));
    const struct slice *slice = cursor_seek_or_last(&cursor, NANOS_MAX);
    for (int back = 0; slice && back < SLICES_OF_DYING && slice->end - slice->since < DEADLOCK_MIN;
         back++)
        slice = cursor_previous(&cursor);
    const bool stuck = slice && is_stuck(analysis->trace, thread, slice);
    if (stuck) {
        *wait = *slice;
        wait->thread = thread;
    }
    cursor_close(&cursor);
    return stuck;
}

/* The deadlock is the last of the groups. */
static void add_to_deadlock(struct cause_groups *groups, const struct slice *wait,
                            enum fact_kind kind, struct map *locks_told)
{
    struct cause_group *deadlock = VEC_LAST(&groups->all);
    struct finding *finding = &deadlock->finding;
    const nanos length = wait->end - wait->since;
    group_label(deadlock, FINDING_DEADLOCK,
                (struct fact){kind,
                              .party = {wait->thread, sites_place(groups->analysis, wait->stack),
                                        wait->object},
                              .other = wait->holder, .time = length});
    if (!finding->cost)
        finding->worst = (struct stall){wait->since, wait->end, .thread = wait->thread,
                                        .object = wait->object, .kind = STALL_LOCK};
    /* A runtime may record no owner, and then a task's holder is only inferred. */
    finding->inferred |= wait->holder && wait->flags & SLICE_INFERRED &&
                         trace_is_task(groups->analysis->trace, wait->thread);
    finding->cost = finding->cost ? MIN(finding->cost, length) : length;
    map_put(locks_told, 0, wait->object, 1);
}

static void judge_stuck(struct cause_groups *groups, struct slice wait, struct map *locks_told)
{
    const struct analysis *analysis = groups->analysis;
    const nanos late = wait.since + (wait.end - wait.since) / 10 * 9;
    const struct thread *holder = trace_thread(analysis->trace, wait.holder);
    size_t count = whole_waits_circle(analysis, wait.thread, late);
    if (count || (holder->exited && holder->end <= wait.end - DEADLOCK_MIN))
        groups_add(groups);
    else
        return;
    if (!count)
        add_to_deadlock(groups, &wait, FACT_HOLDER_EXITED, locks_told);
    for (thread_id thread = wait.thread; count--; thread = wait.holder) {
        store_slice_at(analysis->store, track_of_thread(thread), late, &wait);
        wait.thread = thread;
        add_to_deadlock(groups, &wait, FACT_HELD_CROSSWISE, locks_told);
    }
}

/* Where no holder is seen, threads that end up waiting for different locks probably hold each
 * other's. The first waiter at each place is the likeliest to be in the circle; a lock's very first
 * may be a bystander, so a few more places are named too. */
static void infer_deadlock(struct cause_groups *groups, const struct stuck_waits *stuck)
{
    struct stuck_waits firsts = {0};
    struct map locks = {0};
    struct map places = {0};
    VEC_EACH (wait, stuck) {
        const stack_id place = sites_place(groups->analysis, wait->stack);
        const bool is_new_place =
            place && !map_get(&places, wait->object, place) && firsts.count < STUCK_PLACES_MAX;
        const bool adds_something = !map_get(&locks, 0, wait->object) || is_new_place;
        const bool is_in_other_process =
            firsts.count && trace_pid(groups->analysis->trace, wait->thread) !=
                                trace_pid(groups->analysis->trace, firsts.items->thread);
        /* A queue for a semaphore or a pool at the end of a recording is only a busy server's. */
        const enum object_kind kind = trace_object(groups->analysis->trace, wait->object)->kind;
        if (kind == OBJECT_SEMAPHORE || kind == OBJECT_POOL)
            continue;
        if (wait->holder || !adds_something || is_in_other_process ||
            !groups_matters(groups, wait->end - wait->since, LARGE_SHARE))
            continue;
        map_put(&locks, 0, wait->object, 1);
        map_put(&places, wait->object, place, 1);
        VEC_PUSH(&firsts, *wait);
    }
    if (locks.count > 1) {
        groups_add(groups);
        VEC_EACH (wait, &firsts)
            add_to_deadlock(groups, wait, FACT_STUCK, &locks);
    }
    VEC_FREE(&firsts);
    map_free(&locks);
    map_free(&places);
}

static int by_since(const void *left, const void *right)
{
    const struct slice *a = left;
    const struct slice *b = right;
    return a->since != b->since ? COMPARE(a->since, b->since) : COMPARE(a->thread, b->thread);
}

void find_deadlocks(struct cause_groups *groups)
{
    const struct analysis *analysis = groups->analysis;
    struct stuck_waits stuck = {0};
    struct map locks_told = {0};
    struct slice wait;
    VEC_EACH (total, &analysis->totals.threads)
        if (total->states[STATE_WAITING] >= DEADLOCK_MIN &&
            find_stuck_wait(analysis, total->thread, &wait))
            VEC_PUSH(&stuck, wait);
    VEC_SORT(&stuck, by_since);
    VEC_EACH (next, &stuck)
        if (!map_get(&locks_told, 0, next->object) && locks_told.count < FINDINGS_MAX)
            judge_stuck(groups, *next, &locks_told);
    if (!locks_told.count)
        infer_deadlock(groups, &stuck);
    if (!groups->all.count)
        find_stuck_tasks(groups);
    VEC_FREE(&stuck);
    map_free(&locks_told);
}
