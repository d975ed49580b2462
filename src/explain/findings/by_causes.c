/* The labels that follow from what a group's causes are. */
#include "explain/findings/labels.h"
#include "explain/sites/pools.h"
#include "explain/sites/sites.h"

static bool is_inferred(const struct cause *cause)
{
    return cause->flags & CAUSE_INFERRED;
}

enum finding_kind label_of_cause(const struct analysis *analysis, const struct cause *cause)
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
        return cause_is_waking(cause) ? FINDING_OVERHEAD : FINDING_OVERSUBSCRIPTION;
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
static void label_group(const struct cause_groups *groups, struct cause_group *group)
{
    struct finding *finding = &group->finding;
    nanos times[FINDING_KIND_COUNT] = {0};
    nanos most = 1;
    VEC_EACH (cause, &group->causes) {
        const enum finding_kind label = label_of_cause(groups->analysis, cause);
        /* Under a lock, running is what is expected of a holder. */
        if (label != FINDING_SLOW_CODE || !cause_is_through_lock(cause))
            times[label] = MIN(times[label] + cause->time, NANOS_MAX);
    }
    times[FINDING_CONTENTION] = group->is_hand_over ? 0
                                                    : MAX(times[FINDING_CONTENTION],
                                                          group_time(group, cause_is_through_lock));
    times[FINDING_QUEUEING] = group_time(group, cause_is_queued);
    for (enum finding_kind label = 0; label < FINDING_KIND_COUNT; label++)
        most = MAX(most, times[label]);
    for (enum finding_kind label = 0; label < FINDING_KIND_COUNT; label++)
        if (times[label] >= MIN(most, finding->time / 3 + 1))
            finding->labels |= 1U << label;
    /* A deadlock rests on its own facts, and not on what the jobs did meanwhile. */
    if (!finding_has(finding, FINDING_DEADLOCK) ||
        !trace_is_task(groups->analysis->trace, finding->worst.thread))
        finding->inferred = group_time(group, is_inferred) > finding->time / 2;
}

void label_by_causes(struct cause_groups *groups)
{
    VEC_EACH (group, &groups->all)
        label_group(groups, group);
}

static bool is_at_limit(const struct cause *cause)
{
    return cause->flags & CAUSE_AT_LIMIT;
}

static nanos mean_call_to(const struct diagnosis *diagnosis, endpoint_id peer)
{
    VEC_EACH (total, &diagnosis->peers)
        if (total->peer == peer && total->calls)
            return total->time / total->calls;
    return 0;
}

static struct fact fact_of_limit(const struct cause_groups *groups, const struct cause_group *group)
{
    const struct cause *cause = group->causes.items;
    while (!is_at_limit(cause))
        cause++;
    /* Tasks show all of their queue, where the calls show only a part. */
    const bool is_of_tasks = trace_object(groups->analysis->trace, cause->waiter.object)->of_tasks;
    const nanos queued = group_time(
        group, is_of_tasks && cause_is_through_lock(cause) ? cause_is_through_lock : is_at_limit);
    return (struct fact){FACT_LIMIT, .peer = cause->limited, .time = queued,
                         .other_time = mean_call_to(groups->diagnosis, cause->limited),
                         .count = cause->ceiling};
}

void label_limits(struct cause_groups *groups)
{
    VEC_EACH (group, &groups->all)
        if (group->causes.count && group_time(group, is_at_limit) > group->finding.time / 3)
            group_label(group, FINDING_LIMIT, fact_of_limit(groups, group));
}

void label_series(struct cause_groups *groups)
{
    VEC_EACH (group, &groups->all) {
        const struct series *series = group->causes.count ? &group->causes.items->series : NULL;
        if (series && series->calls)
            group_label(group, FINDING_MANY_CALLS,
                        (struct fact){FACT_SERIES, .party.stack = series->place,
                                      .peer = series->peer,
                                      .time = (series->end - series->start) / series->calls,
                                      .count = series->calls});
    }
}

void label_runtime_pools(struct cause_groups *groups)
{
    struct cause_group *group = groups_largest(groups, cause_is_of_full_pool);
    const thread_id member = group ? group->causes.items->culprit.thread : 0;
    const struct pool *pool = pools_of_thread(groups->analysis, member);
    if (group && pool)
        group_label(group, FINDING_FULL_POOL,
                    (struct fact){FACT_FULL_POOL, .party.thread = member,
                                  .count = (int64_t)pool->threads.count});
}
