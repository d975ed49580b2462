/* A lock that threads fight over costs a run in several ways: in its calls, in waits for its
 * holder, in waking its sleepers, and in waits for a CPU behind all of those. So does a queue of
 * tiny tasks. Each way may be small, and none is the answer by itself. So they are put together:
 *
 *     lock calls             go with the lock that is waited for in the same function
 *     wakes and switches     go with the lock that threads mostly slept on, or else are a hand-over
 *     a hand-over            takes the locks whose holders only hand over, such as the queue's own
 */
#include "explain/findings/overhead.h"

#include "explain/causes/trails.h"
#include "explain/findings/herds.h"
#include "explain/findings/labels.h"
#include "explain/sites/sites.h"

static bool is_lock_call(const struct cause *cause)
{
    return reason_is_lock_call(cause->reason);
}

static bool is_handing_over(const struct cause *cause)
{
    return reason_is_handing_over(cause->reason) || cause_is_waking(cause);
}

/* Such code is a queue's or a pool's, and is so whatever its threads happen to sleep on. */
static bool is_in_queue_code(const struct cause *cause)
{
    return cause->reason == REASON_HANDING_OVER;
}

/* Running that no sample shows, and waiting behind it, may be anything. */
static bool is_undivided(const struct cause *cause)
{
    const bool is_unsampled =
        cause->what == WHAT_RUNNING && !cause->reason && !cause->culprit.stack;
    return is_unsampled || (cause_is_wait_for_cpu(cause) && !cause_is_waking(cause));
}

static bool is_of_lock(const struct cause_group *group)
{
    return group_time(group, cause_is_through_lock) > 0 && !group->facts.count;
}

/* Whether one place is in the other's function, or in one that it calls. */
static bool places_meet(const struct analysis *analysis, stack_id a, stack_id b)
{
    stack_id a_frames[TRAIL_FRAMES];
    stack_id b_frames[TRAIL_FRAMES];
    const size_t a_count = trail_frames(analysis, a, a_frames);
    const size_t b_count = trail_frames(analysis, b, b_frames);
    if (!a_count || !b_count)
        return false;
    const struct trace *trace = analysis->trace;
    return trail_are_nameless_neighbours(trace, a_frames[0], b_frames[0]) ||
           trail_has_function(trace, a_frames, a_count, b_frames[0]) ||
           trail_has_function(trace, b_frames, b_count, a_frames[0]);
}

static nanos time_waited_at(const struct analysis *analysis, const struct cause_group *group,
                            stack_id place)
{
    nanos time = 0;
    VEC_EACH (cause, &group->causes)
        if (cause_is_through_lock(cause) && places_meet(analysis, cause->waiter.stack, place))
            time += cause->time;
    return time;
}

static void merge_lock_calls(struct cause_groups *groups, struct cause_group *calls)
{
    const stack_id place = calls->causes.items->culprit.stack;
    struct cause_group *lock = NULL;
    nanos most = 0;
    VEC_EACH (group, &groups->all) {
        const nanos time = is_of_lock(group) ? time_waited_at(groups->analysis, group, place) : 0;
        lock = time > most ? group : lock;
        most = MAX(most, time);
    }
    if (lock && lock != calls)
        group_absorb(lock, calls);
}

/* The group of the lock that most of the program's waits are for; or NULL. */
static struct cause_group *lock_most_slept_on(struct cause_groups *groups)
{
    const struct analysis *analysis = groups->analysis;
    struct cause_group *lock = NULL;
    int64_t all = 0;
    int64_t for_locks = 0;
    EACH_OBJECT_TOTAL (total, &analysis->totals) {
        all += total->waits;
        for_locks +=
            object_is_lock(trace_object(analysis->trace, total->object)) ? total->waits : 0;
    }
    VEC_EACH (group, &groups->all)
        if (is_of_lock(group) && (!lock || group->finding.time > lock->finding.time))
            lock = group;
    return for_locks > all / 2 ? lock : NULL;
}

static bool is_taken_by_queue_code(const struct analysis *analysis, const struct cause_group *group)
{
    const struct object *lock = trace_object(analysis->trace, group->causes.items->waiter.object);
    return sites_stack_info(analysis, lock->stack)->running.kind == REASON_HANDING_OVER;
}

static void take_locks_of_hand_over(struct cause_groups *groups, struct cause_group *hand_over)
{
    hand_over->is_hand_over = true;
    VEC_EACH (group, &groups->all) {
        if (group == hand_over || !is_of_lock(group))
            continue;
        const nanos known = group->finding.time - group_time(group, is_undivided);
        const bool holders_hand_over = group_time(group, is_handing_over) > known / 2;
        if (holders_hand_over || is_taken_by_queue_code(groups->analysis, group))
            group_absorb(hand_over, group);
    }
}

static bool is_hand_over_of_its_own(const struct cause *cause)
{
    return is_handing_over(cause) && !cause_is_through_lock(cause);
}

static bool is_broadcast(enum reason_kind reason)
{
    return reason == REASON_BROADCAST;
}

/* Where the program wakes all waiters, if samples show that it does much of that. */
static struct party broadcasts_of(const struct cause_groups *groups)
{
    const struct fact fact = overhead_fact(groups, FACT_HERD, is_broadcast);
    return fact.time > fact.other_time / 100 * LARGE_LOCK_SHARE ? fact.party : (struct party){0};
}

static void merge_sleeps(struct cause_groups *groups)
{
    struct cause_group *sleeps = groups_largest(groups, is_hand_over_of_its_own);
    if (!sleeps || !groups_matters(groups, sleeps->finding.time, LARGE_LOCK_SHARE))
        return;
    struct cause_group *lock = lock_most_slept_on(groups);
    const bool is_queue = group_time(sleeps, is_in_queue_code) > sleeps->finding.time / 3;
    groups->herd = herds_find(groups->analysis, broadcasts_of(groups));
    if (lock && lock != sleeps && !is_queue && !groups->herd.time)
        group_absorb(lock, sleeps);
    else
        take_locks_of_hand_over(groups, sleeps);
}

void overhead_merge(struct cause_groups *groups)
{
    VEC_EACH (group, &groups->all)
        if (group->causes.count && group_time(group, is_lock_call) == group->finding.time)
            merge_lock_calls(groups, group);
    if (!jobs_are_recorded(groups->diagnosis->lead))
        merge_sleeps(groups);
}

struct fact overhead_fact(const struct cause_groups *groups, enum fact_kind kind,
                          bool (*passes)(enum reason_kind))
{
    const struct cpu_budget *budget = &groups->diagnosis->budget;
    struct fact fact = {kind, .other_time = budget->work + budget->overhead};
    bool is_placed = false;
    VEC_EACH (part, &budget->parts) {
        if (!passes(part->reason))
            continue;
        /* A pool's own threads run none of the program's code, so a smaller part may say more. */
        const bool has_site = sites_stack_info(groups->analysis, part->stack)->site;
        if (!fact.time || (has_site && !is_placed && part->time > fact.time / 100))
            fact.party = (struct party){part->thread, part->stack, part->object};
        is_placed |= has_site;
        fact.time += part->time;
    }
    return fact;
}

static int64_t waits_for(const struct totals *totals, object_id object)
{
    EACH_OBJECT_TOTAL (total, totals)
        if (total->object == object)
            return total->waits;
    return 0;
}

void label_lock_calls(struct cause_groups *groups)
{
    struct cause_group *busiest = NULL;
    VEC_EACH (group, &groups->all)
        if (!busiest || group_time(group, is_lock_call) > group_time(busiest, is_lock_call))
            busiest = group;
    if (!busiest || busiest->is_hand_over ||
        group_time(busiest, is_lock_call) <= busiest->finding.time / 100 * OVERHEAD_SHARE)
        return;
    struct fact fact = overhead_fact(groups, FACT_LOCK_CALLS, reason_is_lock_call);
    fact.count = fact.party.object ? waits_for(&groups->analysis->totals, fact.party.object) : 0;
    if (fact.time)
        group_label(busiest, FINDING_CONTENTION, fact);
}

bool label_hand_over(struct cause_groups *groups, struct cause_group *group)
{
    const struct fact fact = overhead_fact(groups, FACT_HANDING_OVER, reason_is_handing_over);
    const bool takes_much = fact.time > fact.other_time / 100 * OVERHEAD_SHARE;
    if (groups->herd.time)
        group_label(group, FINDING_HERD, groups->herd);
    if (takes_much && (groups->herd.time || group_time(group, is_in_queue_code)))
        group_label(group, FINDING_OVERHEAD, fact);
    return group->facts.count;
}
