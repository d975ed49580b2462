/* One cause makes one finding. All that reaches jobs through one lock is one group, whatever
 * its holders did. So is one culprit, however it reaches them. If a lock's holders mostly do what
 * is a group too, the two are one. No thread's name has a part in this. */
#include "explain/findings/groups.h"

#include "explain/sites/sites.h"

struct cause_group *groups_add(struct cause_groups *groups)
{
    VEC_PUSH(&groups->all, (struct cause_group){0});
    return VEC_LAST(&groups->all);
}

static void group_add_cause(struct cause_group *group, const struct cause *cause)
{
    struct finding *finding = &group->finding;
    VEC_PUSH(&group->causes, *cause);
    struct cause *causes = group->causes.items;
    size_t at = group->causes.count - 1;
    for (; at && causes[at - 1].time < cause->time; at--)
        causes[at] = causes[at - 1];
    causes[at] = *cause;
    finding->time = MIN(finding->time + cause->time, NANOS_MAX);
    finding->slow_time = MIN(finding->slow_time + cause->slow_time, NANOS_MAX);
    /* The same jobs are mostly touched by all of its causes. */
    finding->jobs = MAX(finding->jobs, (int64_t)(cause->jobs + 0.5));
}

void group_free(struct cause_group *group)
{
    VEC_FREE(&group->causes);
    VEC_FREE(&group->facts);
    VEC_FREE(&group->delays);
    *group = (struct cause_group){0};
}

void group_absorb(struct cause_group *whole, struct cause_group *part)
{
    VEC_EACH (cause, &part->causes)
        group_add_cause(whole, cause);
    group_free(part);
}

void group_label(struct cause_group *group, enum finding_kind label, struct fact fact)
{
    group->finding.labels |= 1U << label;
    VEC_PUSH(&group->facts, fact);
}

bool group_has_fact(const struct cause_group *group, enum fact_kind kind)
{
    VEC_EACH (fact, &group->facts)
        if (fact->kind == kind)
            return true;
    return false;
}

nanos group_time(const struct cause_group *group, cause_test *test)
{
    nanos time = 0;
    VEC_EACH (cause, &group->causes)
        time = MIN(time + (test(cause) ? cause->time : 0), NANOS_MAX);
    return time;
}

struct cause_group *groups_largest(struct cause_groups *groups, cause_test *test)
{
    struct cause_group *largest = NULL;
    nanos most = 0;
    VEC_EACH (group, &groups->all) {
        const nanos time = group_time(group, test);
        if (time > most && time > group->finding.time / 2) {
            most = time;
            largest = group;
        }
    }
    return largest;
}

/* Such a cause strikes a thread wherever that happens to be, so its place tells nothing. */
static bool strikes_anywhere(const struct cause *cause)
{
    static const bool BY_WHAT[WHAT_COUNT] = {
        [WHAT_CPU] = true,    [WHAT_QUOTA] = true,       [WHAT_COLLECTOR] = true,
        [WHAT_MEMORY] = true, [WHAT_KERNEL_LOCK] = true, [WHAT_KERNEL] = true,
        [WHAT_NETWORK] = true};
    const bool is_suspended = REASON_KINDS[cause->reason].label == FINDING_SUSPEND;
    return BY_WHAT[cause->what] || is_suspended || cause->reason == REASON_SPIN;
}

/* A call costs its handshake, its round trip and its peer's time together, and none of them may
 * stand out alone. Likewise a long answer meets one limit of TCP after another. */
static enum reason_kind broader_reason(enum reason_kind reason)
{
    if (reason == REASON_ROUND_TRIP || reason == REASON_CONNECT)
        return REASON_PEER;
    const bool is_backlog = reason == REASON_RECEIVE_WINDOW || reason == REASON_SEND_BUFFER ||
                            reason == REASON_CONGESTION;
    return is_backlog ? REASON_UNSENT : reason;
}

/* Each kind of overhead is one culprit, whether a job ran it or waited for a CPU behind it. Only
 * lock calls are told apart, by their functions, since those may be of different locks. */
static uint64_t overhead_key(const struct analysis *analysis, const struct cause *cause)
{
    const struct trace *trace = analysis->trace;
    const stack_id place = reason_is_lock_call(cause->reason) ? cause->culprit.stack : 0;
    const bool is_named = place && stacks_has_symbol(&trace->stacks, &trace->names, place);
    /* The kernel's mechanisms may share a label, but not a cure. */
    const bool is_about_threads =
        reason_is_lock_call(cause->reason) || reason_is_handing_over(cause->reason);
    const uint64_t parts[] = {cause->reason ? REASON_KINDS[cause->reason].label : FINDING_OVERHEAD,
                              is_named ? stacks_frame(&trace->stacks, place)->function : 0,
                              is_about_threads ? 0 : cause->reason};
    return map_hash(parts, sizeof parts);
}

uint64_t groups_culprit_key(const struct analysis *analysis, const struct cause *cause)
{
    /* These are the state of a whole file system, whichever call or file meets them. */
    if (cause->reason == REASON_METADATA || cause->reason == REASON_RESERVATION)
        return cause->reason;
    const bool is_cost_of_sleep =
        cause_is_waking(cause) && !jobs_are_recorded(analysis->diagnosis.lead);
    if (reason_is_overhead(cause->reason) || is_cost_of_sleep)
        return overhead_key(analysis, cause);
    const struct cause_key key = cause_key_of(analysis, cause, BY_PLACE);
    const bool is_alone = cause->flags & CAUSE_ALONE;
    const bool has_no_place = strikes_anywhere(cause) || is_alone;
    /* One sync waits for the data and for the journal, and one peer is called from many places. */
    const bool is_disk = cause->what == WHAT_DISK;
    const bool by_place = !has_no_place && (is_disk ? key.place != 0 : !cause->subject);
    const bool by_subject = !by_place && cause->what != WHAT_COLLECTOR;
    const uint16_t flags = CAUSE_PACING | CAUSE_SET_ASIDE | (cause->reason ? 0 : CAUSE_ALONE);
    const enum cause_what what =
        cause_is_behind_overhead(cause) ? REASON_KINDS[cause->reason].what : cause->what;
    const enum reason_kind reason = broader_reason(cause->reason);
    const uint64_t parts[] = {reason == REASON_PEER ? WHAT_PEER : what,
                              is_disk ? 0 : reason,
                              by_subject ? (uintptr_t)cause->subject : 0,
                              by_place ? key.place : 0,
                              has_no_place ? 0 : key.object,
                              cause_is_recorder(analysis, cause),
                              is_alone && cause->culprit.thread == analysis->program.key.end_thread,
                              cause->flags & flags};
    return map_hash(parts, sizeof parts);
}

/* The scopes of the map that leads to groups. */
enum group_scope {
    SCOPE_CULPRIT,
    SCOPE_LOCK,
    SCOPE_LOCK_PLACE,
    SCOPE_POOL,
    SCOPE_SERIES,
};

static uint32_t number_of_new(struct cause_groups *groups)
{
    groups_add(groups);
    return (uint32_t)groups->all.count;
}

/* One lock may be taken at many places, and one place may take many locks. */
static uint32_t group_for_lock(struct cause_groups *groups, struct map *known,
                               const struct cause *cause)
{
    const uint64_t place = cause_key_of(groups->analysis, cause, BY_PLACE).waiter_place;
    const object_id lock = cause->waiter.object;
    const bool is_known_lock = object_is_lock(trace_object(groups->analysis->trace, lock));
    const bool by_object = is_known_lock || !place;
    /* A lock that shows only in how threads take turns may have a word for each of them. */
    const uint64_t object = is_known_lock ? lock : 0;
    uint32_t number = by_object ? map_get(known, SCOPE_LOCK, object) : 0;
    if (!number && place)
        number = map_get(known, SCOPE_LOCK_PLACE, place);
    if (!number)
        number = number_of_new(groups);
    if (by_object)
        map_put(known, SCOPE_LOCK, object, number);
    if (place)
        map_put(known, SCOPE_LOCK_PLACE, place, number);
    return number;
}

/* A run's thread that sleeps through a deadlock is only waiting to give up on it. */
static bool sleeps_through(const struct cause_groups *groups, const struct cause *cause,
                           const struct stall *wait)
{
    const struct stall *sleep = &cause->worst;
    const bool sleeps = cause->what == WHAT_SLEEP || cause->flags & CAUSE_UNFINISHED;
    const bool is_own_sleep = sleeps && !cause->reason && cause->through == THROUGH_NOTHING;
    const nanos overlap = nanos_overlap(sleep->start, sleep->end, wait->start, wait->end);
    return groups->diagnosis->lead == JOB_RUN && is_own_sleep &&
           overlap > (sleep->end - sleep->start) / 2;
}

/* The number of the deadlock that the cause is part of; or 0. */
static uint32_t deadlock_of(const struct cause_groups *groups, size_t deadlocks,
                            const struct cause *cause)
{
    for (uint32_t i = 0; i < deadlocks; i++) {
        const struct cause_group *deadlock = &groups->all.items[i];
        if (sleeps_through(groups, cause, &deadlock->finding.worst))
            return i + 1;
        VEC_EACH (fact, &deadlock->facts)
            if (fact->party.object == cause->waiter.object ||
                (fact->kind == FACT_STUCK_TASK && fact->party.object == cause->culprit.object))
                return i + 1;
    }
    return 0;
}

/* While no thread of a runtime's pool is free, each new task queues behind the others, whatever
 * they are doing. A limit that holds the pool's threads says more than that they are all taken. */
bool cause_is_of_full_pool(const struct cause *cause)
{
    const bool is_limit = cause->what == WHAT_QUOTA || cause->what == WHAT_MEMORY ||
                          REASON_KINDS[cause->reason].label == FINDING_SUSPEND;
    return cause->flags & CAUSE_POOL_FULL && !cause_is_through_lock(cause) && !is_limit;
}

static uint32_t group_for(struct cause_groups *groups, struct map *known, const struct cause *cause)
{
    enum group_scope scope = SCOPE_CULPRIT;
    uint64_t key = 0;
    if (cause->series.calls) {
        scope = SCOPE_SERIES;
        key = cause_series_key(groups->analysis, cause);
    } else if (cause_is_through_lock(cause)) {
        return group_for_lock(groups, known, cause);
    } else if (cause_is_of_full_pool(cause)) {
        scope = SCOPE_POOL;
    } else {
        key = groups_culprit_key(groups->analysis, cause);
    }
    if (!map_get(known, scope, key))
        map_put(known, scope, key, number_of_new(groups));
    return map_get(known, scope, key);
}

/* The key of the culprit that has the most of the group's time, and a third of it, if it can be
 * told from others. */
static bool main_culprit(const struct cause_groups *groups, const struct cause_group *group,
                         uint64_t *key)
{
    const struct cause *top = group->causes.items;
    nanos time = 0;
    *key = groups_culprit_key(groups->analysis, top);
    VEC_EACH (cause, &group->causes)
        time += groups_culprit_key(groups->analysis, cause) == *key ? cause->time : 0;
    /* The code that a run has to get through anyway is no part of a lock's cost, and nor are all
     * the turns that the program's threads take on its CPUs. */
    const bool is_behind_own_threads =
        cause_is_wait_for_cpu(top) &&
        (!top->rival || groups->analysis->program.members[top->rival]);
    const bool is_any_code =
        top->what == WHAT_RUNNING && (!top->culprit.stack || groups->diagnosis->lead == JOB_RUN);
    const bool is_vague = top->what == WHAT_UNKNOWN || is_behind_own_threads || is_any_code;
    /* These have rules of their own, in overhead.c. */
    if (reason_is_handing_over(top->reason) || reason_is_lock_call(top->reason))
        return false;
    return time > group->finding.time / 3 && !is_vague;
}

static bool is_for_kernel_lock(const struct cause_groups *groups, const struct cause *cause)
{
    return trace_object(groups->analysis->trace, cause->waiter.object)->kind == OBJECT_KERNEL_LOCK;
}

static void merge_locks(struct cause_groups *groups, struct map *known)
{
    struct cause_group *kernel_lock = NULL;
    VEC_EACH (group, &groups->all) {
        uint64_t key = 0;
        const struct cause *top = group->causes.items;
        const bool is_lock = top && cause_is_through_lock(top) && !top->series.calls;
        if (!is_lock || group->facts.count)
            continue;
        kernel_lock = !kernel_lock && is_for_kernel_lock(groups, top) ? group : kernel_lock;
        if (group == kernel_lock || !main_culprit(groups, group, &key))
            continue;
        const uint32_t own = (uint32_t)(group - groups->all.items) + 1;
        const uint32_t number = map_get(known, SCOPE_CULPRIT, key);
        if (number && number != own)
            group_absorb(&groups->all.items[number - 1], group);
        else
            map_put(known, SCOPE_CULPRIT, key, own);
    }
    /* A thread spins for a kernel lock before it sleeps for it. */
    VEC_EACH (group, &groups->all) {
        const struct cause *top = group->causes.items;
        const bool spins =
            group->causes.count && top->what == WHAT_KERNEL_LOCK && !top->waiter.object;
        if (spins && kernel_lock && group != kernel_lock)
            group_absorb(kernel_lock, group);
    }
}

/* Whether their trails meet in a function that idle threads are not in too, and the same jobs run
 * both: the slow ones, or the typical. */
static bool is_same_work(const struct analysis *analysis, const struct cause *a,
                         const struct cause *b)
{
    stack_id a_frames[TRAIL_FRAMES];
    stack_id b_frames[TRAIL_FRAMES];
    const size_t a_count = trail_frames(analysis, a->culprit.stack, a_frames);
    const size_t b_count = trail_frames(analysis, b->culprit.stack, b_frames);
    if ((a->slow_time > a->time / 2) != (b->slow_time > b->time / 2))
        return false;
    if (a_count && b_count &&
        trail_are_nameless_neighbours(analysis->trace, a_frames[0], b_frames[0]))
        return true;
    for (size_t i = 0; i < a_count; i++)
        if (trail_has_function(analysis->trace, b_frames, b_count, a_frames[i]) &&
            !sites_is_wrapper(analysis, a_frames[i]))
            return true;
    return false;
}

static bool is_placed_running(const struct cause_group *group)
{
    const struct cause *top = group->causes.items;
    if (!top || !cause_is_plain_running(top))
        return false;
    const bool is_told_otherwise =
        top->series.calls || top->flags & (CAUSE_ALONE | CAUSE_POOL_FULL);
    return top->culprit.stack && !is_told_otherwise;
}

/* A function's own lines, and the helper in which it spends half of its time, are one piece of
 * code. There are only a few places of running code, so each may be compared with each. */
static void merge_callers(struct cause_groups *groups)
{
    VEC(struct cause_group *) running = {0};
    VEC_EACH (group, &groups->all)
        if (is_placed_running(group))
            VEC_PUSH(&running, group);
    for (size_t i = 0; i < running.count; i++) {
        for (size_t j = i + 1; j < running.count; j++) {
            const struct cause *a = running.items[i]->causes.items;
            const struct cause *b = running.items[j]->causes.items;
            if (a && b && is_same_work(groups->analysis, a, b))
                group_absorb(running.items[i], running.items[j]);
        }
    }
    VEC_FREE(&running);
}

static int largest_first(const void *left, const void *right)
{
    const struct cause_group *a = left;
    const struct cause_group *b = right;
    if (a->facts.count != b->facts.count)
        return COMPARE(b->facts.count, a->facts.count);
    if (a->finding.time != b->finding.time || !a->finding.time)
        return COMPARE(b->finding.time, a->finding.time);
    return COMPARE(a->causes.items->worst.start, b->causes.items->worst.start);
}

void groups_gather(struct cause_groups *groups, const struct causes *placed,
                   void (*merge_more)(struct cause_groups *groups))
{
    struct causes causes = {0};
    struct map known = {0};
    const size_t deadlocks = groups->all.count;
    causes_add_up(groups->analysis, placed, BY_PLACE, &causes);
    VEC_EACH (cause, &causes) {
        const uint32_t deadlock = deadlock_of(groups, deadlocks, cause);
        const uint32_t number = deadlock ? deadlock : group_for(groups, &known, cause);
        group_add_cause(&groups->all.items[number - 1], cause);
    }
    merge_locks(groups, &known);
    merge_more(groups);
    merge_callers(groups);
    VEC_SORT(&groups->all, largest_first);
    while (groups->all.count > deadlocks && !VEC_LAST(&groups->all)->causes.count)
        groups->all.count--;
    map_free(&known);
    VEC_FREE(&causes);
}
