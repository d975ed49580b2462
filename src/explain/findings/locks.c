/* Labels about locks. */
#include "explain/findings/findings.h"

#include "explain/walk/whole_waits.h"

/* A process that is killed wakes its threads, which take a few slices to die. */
#define SLICES_OF_DYING 8
#define STUCK_PLACES_MAX 6
#define HARMLESS_LOCKS_MAX 3
#define INVERSIONS_EXAMINED 10

struct stuck_waits {
    struct slice *items; /* with `thread` set */
    size_t count, capacity;
};

/* The wait for a lock that it was in when the trace or its process ended. */
static bool find_stuck_wait(const struct analysis *analysis, thread_id thread, struct slice *wait)
{
    struct cursor cursor = CURSOR(analysis->store, track_of_thread(thread));
    const struct slice *slice = cursor_seek_or_last(&cursor, NANOS_MAX);
    for (int back = 0; slice && back < SLICES_OF_DYING && slice->end - slice->since < DEADLOCK_MIN;
         back++)
        slice = cursor_previous(&cursor);
    const bool stuck = slice && slice->state == STATE_WAITING && !slice->waker &&
                       slice->ended_by != WAKE_TIMER && slice->end - slice->since >= DEADLOCK_MIN &&
                       object_is_lock(trace_object(analysis->trace, slice->object)) &&
                       (slice->holder || slice->ended_by == WAKE_UNFINISHED ||
                        trace_thread(analysis->trace, thread)->end - slice->end < DEADLOCK_MIN);
    if (stuck) {
        *wait = *slice;
        wait->thread = thread;
    }
    cursor_close(&cursor);
    return stuck;
}

/* A run's thread that sleeps through a deadlock is only waiting to give up on it. */
static bool sleeps_through(const struct cause_groups *groups, const struct cause *cause,
                           const struct slice *wait)
{
    return groups->diagnosis->lead == JOB_RUN && cause->what == WHAT_SLEEP && !cause->reason &&
           cause->through == THROUGH_NOTHING &&
           nanos_overlap(cause->worst.start, cause->worst.end, wait->since, wait->end) >
               (cause->worst.end - cause->worst.start) / 2;
}

/* Adds the wait to the deadlock, which then stands for all that the lock was found to cause. */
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
    if (!finding->stake)
        finding->worst = (struct stall){wait->since, wait->end, .thread = wait->thread,
                                        .object = wait->object, .kind = STALL_LOCK};
    finding->stake = finding->stake ? MIN(finding->stake, length) : length;
    map_put(locks_told, 0, wait->object, 1);
    VEC_EACH (other, &groups->all)
        if (other != deadlock && other->causes.count && !other->is_labelled &&
            (other->causes.items->waiter.object == wait->object ||
             sleeps_through(groups, other->causes.items, wait)))
            group_absorb(deadlock, other);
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
        const bool adds_nothing =
            map_get(&locks, 0, wait->object) &&
            (!place || map_get(&places, wait->object, place) || firsts.count >= STUCK_PLACES_MAX);
        if (wait->holder || adds_nothing ||
            !groups_matters(groups, wait->end - wait->since, DEADLOCK_UNSEEN_SHARE) ||
            (firsts.count && trace_pid(groups->analysis->trace, wait->thread) !=
                                 trace_pid(groups->analysis->trace, firsts.items->thread)))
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

void label_deadlocks(struct cause_groups *groups)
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
    VEC_FREE(&stuck);
    map_free(&locks_told);
}

static bool is_inversion(const struct trace *trace, const struct cause *cause, nanos waited)
{
    const int high = trace_thread(trace, cause->waiter.thread)->priority;
    const int middle = trace_thread(trace, cause->rival)->priority;
    const int low = trace_thread(trace, cause->culprit.thread)->priority;
    return cause_is_through_lock(cause) && cause->rival && high <= middle && middle < low &&
           cause->time >= MAX(STAKE_MIN, waited / 100 * INVERSION_SHARE);
}

static bool judge_inversion(struct cause_groups *groups, const struct stall *wait)
{
    const nanos waited = wait->end - wait->start;
    struct causes causes = {0};
    const struct cause *found = NULL;
    groups_explain(groups, wait, &causes);
    VEC_EACH (cause, &causes)
        found = !found && is_inversion(groups->analysis->trace, cause, waited) ? cause : found;
    if (found) {
        struct cause_group *group = groups_find_during(groups, found, wait);
        group = group ? group : groups_add(groups);
        if (!group->causes.count)
            group_add_cause(group, found);
        group_label(group, FINDING_INVERSION,
                    (struct fact){FACT_INVERSION, .party = found->waiter,
                                  .other = found->culprit.thread, .third = found->rival,
                                  .time = waited, .other_time = found->time});
        group->finding.stake = MAX(waited, group->finding.time);
        group->finding.worst = *wait;
    }
    VEC_FREE(&causes);
    return found;
}

/* A thread was given its priority because its waits matter, whether or not a job shows that. */
void label_inversions(struct cause_groups *groups)
{
    size_t examined = 0;
    VEC_EACH (wait, &groups->long_waits->ranked)
        if (wait->kind == STALL_LOCK &&
            (examined++ == INVERSIONS_EXAMINED || judge_inversion(groups, wait)))
            return;
}

static bool is_blamed(const struct cause_groups *groups, object_id lock)
{
    VEC_EACH (group, &groups->all) {
        VEC_EACH (fact, &group->facts)
            if (fact->party.object == lock)
                return true;
        VEC_EACH (cause, &group->causes)
            if (cause->waiter.object == lock && cause->time >= groups->window / 100)
                return true;
    }
    return false;
}

/* "Harmless" is a claim, so it is made only of a run whose walk was complete. */
void note_harmless_locks(struct cause_groups *groups)
{
    const struct analysis *analysis = groups->analysis;
    size_t noted = 0;
    if (groups->diagnosis->lead != JOB_RUN || !diagnosis_is_complete(groups->diagnosis))
        return;
    EACH_OBJECT_TOTAL (total, &analysis->totals) {
        if (noted == HARMLESS_LOCKS_MAX ||
            !groups_matters(groups, total->wait, HARMLESS_WAIT_SHARE) ||
            !object_is_lock(trace_object(analysis->trace, total->object)) ||
            total->held_up >= groups->window / 100 || is_blamed(groups, total->object))
            continue;
        struct cause_group *note = groups_add(groups);
        group_label(note, FINDING_HARMLESS,
                    (struct fact){FACT_HARMLESS_LOCK, .party.object = total->object,
                                  .time = total->wait, .other_time = total->held_up});
        note->finding.stake = total->wait;
        note->finding.worst.object = total->object;
        noted++;
    }
}
