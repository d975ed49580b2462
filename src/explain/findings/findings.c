#include "explain/findings/findings.h"

#include "explain/causes/trails.h"
#include "explain/findings/apart.h"
#include "explain/findings/labels.h"
#include "explain/findings/overhead.h"
#include "explain/findings/size.h"
#include "explain/findings/telling.h"

static bool has_own_rivals(const struct analysis *analysis, const struct cause_group *group)
{
    nanos own = 0;
    VEC_EACH (cause, &group->causes)
        if (analysis->program.members[cause->rival] || cause_is_waking(cause))
            own += cause->time;
    return own > group->finding.time / 2;
}

/* Code that runs alone because it holds the lock which all want, as under the GIL, is no serial
 * phase. */
static bool runs_under_lock(const struct cause_groups *groups, const struct cause *alone)
{
    const uint64_t place = trail_key(groups->analysis, alone->culprit.stack, false);
    VEC_EACH (cause, &groups->diagnosis->causes)
        if (cause_is_through_lock(cause) && cause->what == WHAT_RUNNING &&
            cause->time >= alone->time / 2 && place &&
            trail_key(groups->analysis, cause->culprit.stack, false) == place)
            return true;
    return false;
}

/* Running is what a run is for. It is a fault where it leaves CPUs idle: in a serial phase, or in
 * one stage of a pipeline that keeps the others waiting. */
static bool leaves_cpus_idle(const struct cause_groups *groups, const struct cause_group *group)
{
    const struct analysis *analysis = groups->analysis;
    if (group->causes.items->flags & CAUSE_ALONE)
        return finding_has(&group->finding, FINDING_SERIAL) &&
               !runs_under_lock(groups, group->causes.items);
    const nanos under = totals_level(&analysis->totals, LEVEL_UNDER, analysis->program.key.cpus);
    return under > groups->window / 2 &&
           groups_matters(groups, group_time(group, cause_is_awaited), SERIAL_SHARE);
}

/* A game or a player that has time left to sleep would end no sooner on more threads. */
static bool fits_in_its_rounds(const struct cause_groups *groups, const struct cause_group *group)
{
    nanos pacing = 0;
    VEC_EACH (cause, &groups->diagnosis->causes)
        pacing += cause->flags & CAUSE_PACING ? cause->time : 0;
    if (groups->analysis->sites.has_pacing)
        return groups_matters(groups, pacing, LARGE_SHARE);
    return pacing > group->finding.time;
}

/* A server whose requests cannot be timed is judged by its threads' cycles. Each request wakes a
 * few of those, and that is much of what a quick one costs. It holds nothing up while there are
 * CPUs to spare, as in etcd and in any other server of gRPC under a light load. */
static bool is_cost_of_quick_requests(const struct cause_groups *groups,
                                      const struct cause_group *group)
{
    const struct diagnosis *diagnosis = groups->diagnosis;
    const bool has_spare_cpus =
        diagnosis->budget.idle > cpu_budget_whole(&diagnosis->budget) / 100 * LARGE_SHARE;
    return group->is_hand_over && !groups->herd.time && diagnosis->lead == JOB_CYCLE &&
           diagnosis->services.count && has_spare_cpus;
}

/* Whether healthy programs have such a group too, however large. */
static bool is_expected(const struct cause_groups *groups, const struct cause_group *group)
{
    const struct finding *finding = &group->finding;
    const struct cause *top = group->causes.items;
    const enum job_kind lead = groups->diagnosis->lead;
    if (cause_is_plain_running(top) && lead == JOB_RUN && fits_in_its_rounds(groups, group))
        return true;
    if (is_cost_of_quick_requests(groups, group))
        return true;
    if (group->facts.count || finding_has(finding, FINDING_CONTENTION))
        return false;
    if (cause_is_plain_running(top) && lead == JOB_RUN)
        return !leaves_cpus_idle(groups, group);
    if (cause_is_plain_running(top) && lead == JOB_CYCLE)
        return finding->slow_time <= finding->time / 2;
    const bool fills_cpus =
        cause_is_wait_for_cpu(top) && lead == JOB_RUN && has_own_rivals(groups->analysis, group);
    /* Where overhead crowds the CPUs, the queue for them is that finding's, and more would not
     * help. */
    const struct cpu_budget *budget = &groups->diagnosis->budget;
    const bool has_much_overhead = budget->overhead > budget->work / 2;
    return fills_cpus &&
           (has_much_overhead || !groups_matters(groups, finding->time, OWN_CPU_QUEUE_SHARE));
}

/* With neither a call nor a stack, a finding could only repeat that the time is unknown. */
static bool names_nothing(const struct analysis *analysis, const struct cause_group *group)
{
    const struct cause *top = group->causes.items;
    if (top->what != WHAT_UNKNOWN || finding_has(&group->finding, FINDING_CONTENTION))
        return false;
    const bool is_bare =
        trace_object(analysis->trace, top->culprit.object)->kind == OBJECT_UNKNOWN &&
        !top->culprit.stack && !(top->flags & CAUSE_SET_ASIDE);
    return is_bare || !top->culprit.object || top->reason == REASON_UNSEEN;
}

static bool is_on_task(const struct cause_groups *groups, const struct cause *cause)
{
    const struct trace *trace = groups->analysis->trace;
    return trace_is_task(trace, cause->culprit.thread) ||
           trace_is_task(trace, cause->waiter.thread);
}

/* A busy server's tasks are not all in sight, as with aiohttp and Hypercorn. Where most of them
 * were, that the rest waited too is no second finding. Their time still counts as unknown. */
static bool is_rest_of_tasks(const struct cause_groups *groups, const struct cause_group *group)
{
    nanos seen = 0;
    VEC_EACH (cause, &groups->diagnosis->causes)
        seen += is_on_task(groups, cause) ? cause->time : 0;
    return group->causes.items->flags & CAUSE_SET_ASIDE && seen > group->finding.time;
}

/* Two causes are no fault of the program's, though its owner may wonder where the time went: a
 * run's own pacing, and the CPU that whywait took to record it. */
static bool is_only_a_note(const struct cause_groups *groups, const struct cause_group *group)
{
    const struct cause *top = group->causes.items;
    if (top->flags & CAUSE_PACING)
        return groups->diagnosis->lead == JOB_RUN;
    return cause_is_recorder(groups->analysis, top) && !cause_is_through_lock(top);
}

static bool is_told(const struct cause_groups *groups, const struct cause_group *group)
{
    if (finding_has(&group->finding, FINDING_DEADLOCK))
        return true;
    if (!size_is_large(groups, group))
        return false;
    if (is_only_a_note(groups, group))
        return true;
    if (is_rest_of_tasks(groups, group))
        return false;
    const bool is_pacing = group->causes.items->flags & CAUSE_PACING;
    return !is_pacing && !names_nothing(groups->analysis, group) && !is_expected(groups, group);
}

static void keep_what_is_told(struct cause_groups *groups)
{
    size_t kept = 0;
    VEC_EACH (group, &groups->all) {
        if (!is_told(groups, group)) {
            group_free(group);
            continue;
        }
        if (!group->facts.count && is_only_a_note(groups, group))
            group->finding.labels |= 1U << FINDING_HARMLESS;
        groups->all.items[kept++] = *group;
    }
    groups->all.count = kept;
}

enum tier {
    TIER_DEADLOCK,
    TIER_LATENESS,
    TIER_FAULT,
    TIER_OWN_CPU_QUEUE, /* which is large whenever a run has more threads than CPUs */
    TIER_OWN_SLEEP,     /* of a run's thread, for which only a join waits */
    TIER_NOTE,
};

static enum tier tier_of(const struct cause_groups *groups, const struct cause_group *group)
{
    const struct cause *top = group->causes.items;
    if (finding_has(&group->finding, FINDING_HARMLESS))
        return TIER_NOTE;
    if (finding_has(&group->finding, FINDING_DEADLOCK))
        return TIER_DEADLOCK;
    if (group->is_lateness)
        return TIER_LATENESS;
    if (!top)
        return finding_has(&group->finding, FINDING_NETWORK) ? TIER_FAULT : TIER_OWN_SLEEP;
    const bool sleeps_by_choice = top->what == WHAT_SLEEP && !top->reason &&
                                  top->through == THROUGH_NOTHING &&
                                  label_of_cause(groups->analysis, top) == FINDING_SLEEP;
    const bool is_in_run = groups->diagnosis->lead == JOB_RUN && group->finding.time;
    const bool is_only_a_cpu_queue = finding_kind_of(&group->finding) == FINDING_OVERSUBSCRIPTION;
    if (is_in_run && is_only_a_cpu_queue && has_own_rivals(groups->analysis, group))
        return TIER_OWN_CPU_QUEUE;
    return sleeps_by_choice && is_in_run ? TIER_OWN_SLEEP : TIER_FAULT;
}

/* Its share of all the jobs' time, and of the slow ones' as far as they really are slow. */
static double score_of(const struct diagnosis *diagnosis, const struct finding *finding)
{
    const double slow_each = (double)diagnosis->slow_time / (double)MAX(diagnosis->slow_jobs, 1);
    const double typical_each = (double)(diagnosis->time - diagnosis->slow_time + 1) /
                                (double)MAX(diagnosis->jobs - diagnosis->slow_jobs, 1);
    return (double)(finding->time ? finding->time : finding->cost) /
               (double)MAX(diagnosis->time, 1) +
           (double)finding->slow_time / (double)MAX(diagnosis->slow_time, 1) *
               MIN(slow_each / typical_each / UNUSUAL_TIMES, 1);
}

static int by_rank(const void *left, const void *right, void *context)
{
    const struct cause_groups *groups = context;
    const struct cause_group *a = left;
    const struct cause_group *b = right;
    if (tier_of(groups, a) != tier_of(groups, b))
        return COMPARE(tier_of(groups, a), tier_of(groups, b));
    const double a_score = score_of(groups->diagnosis, &a->finding);
    const double b_score = score_of(groups->diagnosis, &b->finding);
    if (a_score != b_score)
        return COMPARE(b_score, a_score);
    return COMPARE(a->finding.worst.start, b->finding.worst.start);
}

static void publish(struct cause_group *group, struct diagnosis *diagnosis)
{
    VEC_EACH (fact, &group->facts) {
        fact->finding = (uint32_t)diagnosis->findings.count + 1;
        VEC_PUSH(&diagnosis->facts, *fact);
    }
    VEC_PUSH(&diagnosis->findings, group->finding);
}

void findings_find(const struct analysis *analysis, const struct causes *placed,
                   const struct delays *delays, const struct stalls *long_waits,
                   struct diagnosis *diagnosis)
{
    static labeller *const LABELLERS[] = {
        label_by_causes, label_limits,     label_series, label_runtime_pools, label_pool_queues,
        label_spinning,  label_imbalance,  label_serial, label_launchers,     label_awaited_futures,
        label_overhead,  label_lock_calls, label_stages};
    struct cause_groups groups = {analysis, diagnosis, long_waits,
                                  .window = analysis_detailed_time(analysis)};
    find_deadlocks(&groups);
    groups_gather(&groups, placed, overhead_merge);
    groups_count_delays(&groups, placed, delays);
    for (size_t i = 0; i < COUNT_OF(LABELLERS); i++)
        LABELLERS[i](&groups);
    keep_what_is_told(&groups);

    find_inversion(&groups);
    find_polling(&groups);
    find_lateness(&groups);
    find_blocked_tasks(&groups);
    find_overflows(&groups);
    find_harmless_locks(&groups);
    VEC_EACH (group, &groups.all)
        telling_settle(&groups, group);
    if (groups.all.count)
        qsort_r(groups.all.items, groups.all.count, sizeof *groups.all.items, by_rank, &groups);
    note_handlers(&groups);
    note_demand(&groups);
    note_busy_pools(&groups);
    note_network(&groups);
    VEC_EACH (group, &groups.all) {
        if (diagnosis->findings.count < FINDINGS_MAX)
            publish(group, diagnosis);
        group_free(group);
    }
    VEC_FREE(&groups.all);
}
