/* Decides which groups are findings, gives them the labels that their causes imply, and ranks
 * them. */
#include "explain/findings/findings.h"

#include <string.h>

#include "explain/walk/whole_waits.h"

static bool is_queued(const struct cause *cause)
{
    return cause->through == THROUGH_REQUEST;
}

static bool is_awaited(const struct cause *cause)
{
    return cause->through == THROUGH_QUEUE;
}

static bool is_waking(const struct cause *cause)
{
    return cause->flags & CAUSE_WAKING;
}

static bool is_inferred(const struct cause *cause)
{
    return cause->flags & CAUSE_INFERRED;
}

static enum finding_kind label_of(const struct analysis *analysis, const struct cause *cause)
{
    if (cause->reason)
        return REASON_KINDS[cause->reason].label;
    switch (cause->what) {
    case WHAT_RUNNING:
        return FINDING_SLOW_CODE;
    case WHAT_SLEEP:
        return cause->flags & CAUSE_TIMED_OUT && cause->time > cause->steps * NAP_MAX
                   ? FINDING_TIMEOUT
                   : FINDING_SLEEP;
    case WHAT_CPU:
        return is_waking(cause) ? FINDING_OVERHEAD : FINDING_OVERSUBSCRIPTION;
    case WHAT_KERNEL_LOCK:
        return FINDING_CONTENTION;
    case WHAT_UNKNOWN:
        return trace_object(analysis->trace, cause->culprit.object)->kind == OBJECT_UNINTERRUPTIBLE
                   ? FINDING_IO
                   : FINDING_UNEXPLAINED;
    default:
        return FINDING_IO;
    }
}

/* A label fits if a third of the group's time has it, or if no other has more. */
static void label_by_causes(const struct cause_groups *groups, struct cause_group *group)
{
    struct finding *finding = &group->finding;
    nanos times[FINDING_KIND_COUNT] = {0};
    nanos most = 1;
    VEC_EACH (cause, &group->causes) {
        const enum finding_kind label = label_of(groups->analysis, cause);
        /* Under a lock, running is what is expected of a holder. */
        if (label != FINDING_SLOW_CODE || !cause_is_through_lock(cause))
            times[label] = MIN(times[label] + cause->time, NANOS_MAX);
    }
    times[FINDING_CONTENTION] =
        MAX(times[FINDING_CONTENTION], group_time(group, cause_is_through_lock));
    times[FINDING_QUEUEING] = group_time(group, is_queued);
    for (enum finding_kind label = 0; label < FINDING_KIND_COUNT; label++)
        most = MAX(most, times[label]);
    for (enum finding_kind label = 0; label < FINDING_KIND_COUNT; label++)
        if (times[label] >= MIN(most, finding->time / 3 + 1))
            finding->labels |= 1U << label;
    if (finding->labels != 1U << FINDING_UNEXPLAINED)
        finding->labels &= ~(1U << FINDING_UNEXPLAINED);
    finding->inferred |= group_time(group, is_inferred) > finding->time / 2;
}

static bool is_large(const struct cause_groups *groups, struct cause_group *group, int share,
                     nanos each)
{
    const struct diagnosis *diagnosis = groups->diagnosis;
    const struct finding *finding = &group->finding;
    const nanos lost = each ? group_hurt(group, each).time : finding->time;
    group->least_loss = each;
    return lost >= MAX(MIN(LARGE_IN_ALL, groups->window / 100 * LARGE_WINDOW_SHARE), STAKE_MIN) &&
           (lost >= diagnosis->time / 100 * share ||
            MIN(lost, finding->slow_time) > diagnosis->slow_time / 100 * LARGE_SHARE);
}

static nanos far_beyond(nanos typical)
{
    return MAX(MIN(typical, NANOS_MAX / UNUSUAL_TIMES) * UNUSUAL_TIMES, LARGE_EACH_JOB);
}

/* A loss that makes a request a different thing from the typical one; NANOS_MAX for other jobs. */
static nanos unusual_loss(const struct diagnosis *diagnosis)
{
    if (diagnosis->lead != JOB_REQUEST || !diagnosis->services.count)
        return NANOS_MAX;
    return far_beyond(diagnosis->services.items->p50);
}

/* Requests that arrive together always queue for a few of their own length. That is a fault only
 * once it is most of their time. */
static nanos least_each_for_queue(const struct diagnosis *diagnosis,
                                  const struct cause_group *group)
{
    return group_time(group, is_queued) > diagnosis->time / 2
               ? LARGE_EACH_JOB
               : MIN(unusual_loss(diagnosis), SLOW_CODE_EACH_JOB);
}

/* Running is what jobs are for, so it takes more than its size to make it a finding. */
static bool is_running_a_fault(const struct cause_groups *groups, struct cause_group *group)
{
    const struct analysis *analysis = groups->analysis;
    struct finding *finding = &group->finding;
    const uint32_t cpus = analysis->program.key.cpus;
    if (groups->diagnosis->lead == JOB_CYCLE)
        return finding->slow_time > finding->time / 2 &&
               is_large(groups, group, LARGE_SHARE, SLOW_CODE_EACH_JOB);
    if (groups->diagnosis->lead != JOB_RUN)
        return is_large(groups, group, LARGE_SHARE,
                        finding_has(finding, FINDING_QUEUEING)
                            ? least_each_for_queue(groups->diagnosis, group)
                            : SLOW_CODE_EACH_JOB);
    if (group->causes.items->flags & CAUSE_ALONE) {
        const bool is_serial =
            groups_matters(groups, finding->time, SERIAL_SHARE) && finding->time >= SERIAL_MIN;
        finding->labels |= (uint32_t)is_serial << FINDING_SERIAL;
        return is_serial;
    }
    /* One stage of a pipeline keeps the others waiting, while CPUs are free. */
    return groups_matters(groups, group_time(group, is_awaited), SERIAL_SHARE) &&
           totals_level(&analysis->totals, LEVEL_UNDER, cpus) > groups->window / 2;
}

static bool has_own_rivals(const struct analysis *analysis, const struct cause_group *group)
{
    nanos own = 0;
    VEC_EACH (cause, &group->causes)
        own += analysis->program.members[cause->rival] || is_waking(cause) ? cause->time : 0;
    return own > group->finding.time / 2;
}

static nanos least_each_for_cpu(const struct diagnosis *diagnosis, const struct cause_group *group)
{
    if (is_waking(group->causes.items))
        return LARGE_EACH_JOB_FOR_CPU;
    /* Threads that spend half of their time in the queue for a CPU are short of CPUs, however brief
     * each turn is. */
    if (diagnosis->lead == JOB_CYCLE && group->finding.time > diagnosis->time / 2)
        return 0;
    /* So are requests, if many of them wait far longer than a typical one takes. Where all of them
     * wait, the typical one is slow too, and the measure is what they would take without it. */
    nanos unusual = MIN(unusual_loss(diagnosis), LARGE_EACH_JOB_FOR_CPU);
    if (diagnosis->lead == JOB_REQUEST)
        unusual = MIN(
            unusual, far_beyond((diagnosis->time - group->finding.time) / MAX(diagnosis->jobs, 1)));
    const struct hurt hurt = group_hurt(group, unusual);
    return hurt.time > diagnosis->time / 2 && hurt.jobs * 100 >= diagnosis->jobs * OFTEN_SHARE
               ? unusual
               : LARGE_EACH_JOB_FOR_CPU;
}

/* A peer that mostly answers quickly has a tail too, which counts only where it is far out. */
static nanos least_each_for_peer(const struct diagnosis *diagnosis, const struct cause_group *group)
{
    const bool is_mostly_quick =
        diagnosis->lead == JOB_REQUEST &&
        group_hurt(group, LARGE_EACH_JOB_FOR_PEER).time < group->finding.time / 2;
    return is_mostly_quick ? CLAMP(unusual_loss(diagnosis), LARGE_EACH_JOB_FOR_PEER, LARGE_IN_ALL)
                           : LARGE_EACH_JOB_FOR_PEER;
}

static nanos least_each(const struct cause_groups *groups, const struct cause_group *group)
{
    const struct cause *top = group->causes.items;
    const struct diagnosis *diagnosis = groups->diagnosis;
    if (finding_has(&group->finding, FINDING_CONTENTION))
        return LARGE_EACH_JOB;
    /* That nothing is known of a wait is worth telling only if a person would have noticed it. */
    if (top->flags & CAUSE_SET_ASIDE)
        return LARGE_IN_ALL;
    if (top->what == WHAT_CPU)
        return least_each_for_cpu(diagnosis, group);
    return top->what == WHAT_PEER ? least_each_for_peer(diagnosis, group) : LARGE_EACH_JOB;
}

/* With neither a call nor a stack, a finding could only repeat that the time is unknown. */
static bool names_nothing(const struct analysis *analysis, const struct cause *cause)
{
    return cause->what == WHAT_UNKNOWN &&
           (!cause->culprit.object ||
            (trace_object(analysis->trace, cause->culprit.object)->kind == OBJECT_UNKNOWN &&
             !cause->culprit.stack && !(cause->flags & CAUSE_SET_ASIDE)));
}

static bool is_fault(const struct cause_groups *groups, struct cause_group *group)
{
    const struct cause *top = group->causes.items;
    const struct finding *finding = &group->finding;
    const bool has_lock = finding_has(finding, FINDING_CONTENTION);
    if (!top || top->flags & CAUSE_PACING || top->reason == REASON_UNSEEN ||
        (names_nothing(groups->analysis, top) && !has_lock))
        return false;
    if (finding_has(finding, FINDING_FULL_POOL))
        return is_large(groups, group, LARGE_SHARE, SLOW_CODE_EACH_JOB);
    if (cause_is_plain_running(top) && !has_lock)
        return is_running_a_fault(groups, group);
    if (groups->diagnosis->lead == JOB_RUN &&
        group_time(group, cause_is_through_lock) > finding->time / 2)
        return groups_matters(groups, finding->time, LARGE_LOCK_SHARE);
    const bool fills_cpus = cause_is_wait_for_cpu(top) && !has_lock &&
                            groups->diagnosis->lead == JOB_RUN &&
                            has_own_rivals(groups->analysis, group);
    return is_large(groups, group, fills_cpus ? LARGE_CPU_SHARE : LARGE_SHARE,
                    least_each(groups, group));
}

/* A deadlock comes before all else. A thread's own sleeps, for which only a join waits, come after
 * every other fault, and notes come last. */
static int tier_of(const struct cause_groups *groups, const struct cause_group *group)
{
    const struct finding *finding = &group->finding;
    const struct cause *top = group->causes.items;
    if (finding_has(finding, FINDING_HARMLESS))
        return 3;
    if (finding_has(finding, FINDING_DEADLOCK))
        return 0;
    const bool sleeps_by_choice =
        top && top->what == WHAT_SLEEP && !top->reason && top->through == THROUGH_NOTHING &&
        groups->diagnosis->lead == JOB_RUN && finding_kind_of(finding) >= FINDING_POLLING;
    return sleeps_by_choice || finding_has(finding, FINDING_POLLING) ? 2 : 1;
}

/* Its share of all the jobs' time, and of the slow ones' as far as they really are slow. */
static double score_of(const struct diagnosis *diagnosis, const struct finding *finding)
{
    const double slow_each = (double)diagnosis->slow_time / (double)MAX(diagnosis->slow_jobs, 1);
    const double typical_each = (double)(diagnosis->time - diagnosis->slow_time + 1) /
                                (double)MAX(diagnosis->jobs - diagnosis->slow_jobs, 1);
    return (double)finding->stake / (double)MAX(diagnosis->time, 1) +
           (double)finding->slow_time / (double)MAX(diagnosis->slow_time, 1) *
               MIN(slow_each / typical_each / UNUSUAL_TIMES, 1);
}

static int by_rank(const void *left, const void *right, void *groups)
{
    const struct cause_group *a = left;
    const struct cause_group *b = right;
    if (tier_of(groups, a) != tier_of(groups, b))
        return COMPARE(tier_of(groups, a), tier_of(groups, b));
    return a->score != b->score ? COMPARE(b->score, a->score)
           : a->finding.labels != b->finding.labels
               ? COMPARE(finding_kind_of(&a->finding), finding_kind_of(&b->finding))
               : COMPARE(a->finding.worst.start, b->finding.worst.start);
}

/* Whether a reader would take the two for the same line. */
static bool read_alike(const struct analysis *analysis, const struct cause *a,
                       const struct cause *b)
{
    return groups_culprit_key(analysis, a) == groups_culprit_key(analysis, b) &&
           cause_is_through_lock(a) == cause_is_through_lock(b) && a->reason == b->reason &&
           is_waking(a) == is_waking(b) &&
           (a->what != WHAT_RUNNING || a->culprit.stack == b->culprit.stack) &&
           analysis->families[a->rival].first == analysis->families[b->rival].first;
}

static int largest_first(const void *left, const void *right)
{
    const struct cause *a = left;
    const struct cause *b = right;
    return a->time != b->time ? COMPARE(b->time, a->time) : COMPARE(a->worst.start, b->worst.start);
}

/* The rest keep their order, so what a holder does to its own job is not crowded out. */
static void put_lock_first(struct cause *lines, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (cause_is_through_lock(&lines[i])) {
            const struct cause lock = lines[i];
            memmove(lines + 1, lines, i * sizeof *lines);
            lines[0] = lock;
            return;
        }
    }
}

/* A line says how its cause reached the jobs, if a fair part of it did so through others. */
static void add_to_line(const struct analysis *analysis, struct cause *line,
                        const struct cause *cause)
{
    const bool is_fair_part = cause->time > line->time / UNUSUAL_TIMES;
    if (is_fair_part && is_queued(cause) != is_queued(line)) {
        line->flags |= CAUSE_ALSO_QUEUED;
        line->through = is_queued(line) ? cause->through : line->through;
    }
    if (is_fair_part && is_awaited(cause) && !line->waiter.thread && !is_queued(line)) {
        line->through = cause->through;
        line->waiter = cause->waiter;
    }
    cause_add(analysis, line, cause);
}

static void keep_causes(const struct analysis *analysis, struct cause_group *group)
{
    struct finding *finding = &group->finding;
    struct cause lines[4 * FINDING_CAUSES];
    size_t count = 0;
    VEC_EACH (cause, &group->causes) {
        size_t at = 0;
        while (at < count && !read_alike(analysis, &lines[at], cause))
            at++;
        if (at < count)
            add_to_line(analysis, &lines[at], cause);
        else if (count < COUNT_OF(lines))
            lines[count++] = *cause;
    }
    qsort(lines, count, sizeof *lines, largest_first);
    /* A finding about a lock begins with the lock, unless its holders only suffer what all do. */
    if (finding_kind_of(finding) >= FINDING_TIMEOUT && finding_has(finding, FINDING_CONTENTION))
        put_lock_first(lines, count);
    finding->cause_count = (uint32_t)MIN(count, FINDING_CAUSES);
    memcpy(finding->causes, lines, finding->cause_count * sizeof *lines);
}

/* The walk may have met only one part of a wait. */
static void widen_to_whole_wait(const struct analysis *analysis, struct stall *stall)
{
    struct slice part;
    if (!stall->thread || stall->kind >= STALL_BUSY ||
        !store_slice_at(analysis->store, track_of_thread(stall->thread), stall->end - 1, &part))
        return;
    const bool is_same_state = stall->kind == STALL_RUNNABLE
                                   ? part.state == STATE_WOKEN || part.state == STATE_PREEMPTED
                                   : part.state == STATE_WAITING;
    if (is_same_state) {
        stall->start = MIN(stall->start, part.since);
        stall->end = whole_waits_last_part(analysis, stall->thread, &part).end;
    }
}

static void settle(const struct cause_groups *groups, struct cause_group *group)
{
    struct finding *finding = &group->finding;
    const struct cause *worst = NULL;
    /* The worst case of a lock is a wait for it, and not what some holder does on its own. */
    const bool is_of_lock =
        finding_has(finding, FINDING_CONTENTION) && group_time(group, cause_is_through_lock);
    VEC_EACH (cause, &group->causes)
        if ((!is_of_lock || cause_is_through_lock(cause)) &&
            (!worst || cause->worst_time > worst->worst_time))
            worst = cause;
    if (worst && !finding->worst.thread && !finding->worst.object)
        finding->worst = worst->worst;
    if (worst && group->worst_job.kind > STALL_BUSY && finding->worst.kind > STALL_BUSY) {
        finding->worst = group->worst_job;
        finding->worst.object = worst->worst.object;
    }
    widen_to_whole_wait(groups->analysis, &finding->worst);
    finding->stake = finding->stake ? finding->stake : finding->time;
    const struct hurt hurt = group_hurt(group, group->least_loss);
    finding->jobs = hurt.jobs;
    finding->each = hurt.time / MAX(hurt.jobs, 1);

    group->score = score_of(groups->diagnosis, finding);
    keep_causes(groups->analysis, group);
}

/* Two causes are no fault of the program's, though its owner may wonder where the time went: a
 * run's own pacing, and the CPU that whywait took to record it. */
static void note_if_no_fault(const struct cause_groups *groups, struct cause_group *group)
{
    const struct cause *top = group->causes.items;
    if (!group->is_labelled && top &&
        ((top->flags & CAUSE_PACING && groups->diagnosis->lead == JOB_RUN) ||
         (cause_is_recorder(groups->analysis, top) && !cause_is_through_lock(top))) &&
        is_large(groups, group, LARGE_SHARE, LARGE_EACH_JOB)) {
        group->finding.labels |= 1U << FINDING_HARMLESS;
        group->is_labelled = true;
    }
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
                   const struct losses *losses, const struct stalls *long_waits,
                   struct diagnosis *diagnosis)
{
    static labeller *const LABELLERS[] = {
        label_deadlocks,    label_inversions,   label_full_pools, label_spinning,
        label_imbalance,    label_overhead,     label_loops,      label_awaited_futures,
        label_unseen_tasks, note_harmless_locks};
    struct cause_groups groups = {analysis, diagnosis, long_waits,
                                  .window = analysis->totals.end - analysis->totals.start};
    groups_gather(&groups, placed);
    for (size_t i = 0; i < COUNT_OF(LABELLERS); i++)
        LABELLERS[i](&groups);
    groups_count_losses(&groups, placed, losses);

    size_t kept = 0;
    VEC_EACH (group, &groups.all) {
        label_by_causes(&groups, group);
        note_if_no_fault(&groups, group);
        const bool is_told = is_fault(&groups, group) || group->is_labelled;
        if (is_told)
            settle(&groups, group);
        VEC_FREE(&group->losses);
        if (is_told) {
            groups.all.items[kept++] = *group;
        } else {
            VEC_FREE(&group->causes);
            VEC_FREE(&group->facts);
        }
    }
    groups.all.count = kept;
    if (kept)
        qsort_r(groups.all.items, kept, sizeof *groups.all.items, by_rank, &groups);

    /* These only add facts, so they look at no more than is told. */
    label_demand(&groups);
    label_busy_pools(&groups);
    VEC_EACH (group, &groups.all) {
        if (diagnosis->findings.count < FINDINGS_MAX)
            publish(group, diagnosis);
        VEC_FREE(&group->causes);
        VEC_FREE(&group->facts);
    }
    VEC_FREE(&groups.all);
}
