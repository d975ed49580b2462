/* Where a runtime schedules tasks of its own, the walk of a run ends in its scheduler, and cannot
 * tell which task the run waited for. A task that blocked its thread in a system call for much of
 * that time is the one thing that is seen, and so it is told, as an inference. */
#include "explain/findings/findings.h"

#define BLOCKED_CALLS_EXAMINED 3

static bool is_unseen(const struct cause *cause)
{
    return cause->reason == REASON_UNSEEN;
}

static bool is_told(const struct cause_groups *groups, const struct stall *wait)
{
    VEC_EACH (group, &groups->all)
        VEC_EACH (cause, &group->causes)
            if (cause->waiter.object == wait->object || cause->culprit.object == wait->object)
                return true;
    return false;
}

static void tell(struct cause_groups *groups, const struct stall *wait)
{
    struct causes causes = {0};
    groups_explain(groups, wait, &causes);
    struct cause_group *group = groups_add(groups);
    VEC_EACH (cause, &causes) {
        cause->flags |= CAUSE_INFERRED;
        group_add_cause(group, cause);
    }
    group->finding.worst = *wait;
    group->is_labelled = causes.count > 0;
    VEC_FREE(&causes);
}

/* The walk may have met such a call after all, if it was for a lock that an unseen task held. */
static void keep_lock_waits(struct cause_groups *groups)
{
    VEC_EACH (group, &groups->all)
        if (group->causes.count && is_unseen(group->causes.items) &&
            cause_is_through_lock(group->causes.items) &&
            group->finding.time >= MAX(LARGE_IN_ALL, groups->diagnosis->time / 100 * LARGE_SHARE))
            group->is_labelled = true;
}

void label_unseen_tasks(struct cause_groups *groups)
{
    nanos unseen = 0;
    size_t examined = 0;
    keep_lock_waits(groups);
    VEC_EACH (group, &groups->all)
        unseen = MIN(unseen + group_time(group, is_unseen), NANOS_MAX);
    if (groups->diagnosis->lead != JOB_RUN || !groups_matters(groups, unseen, LARGE_SHARE))
        return;
    VEC_EACH (wait, &groups->long_waits->ranked) {
        const nanos length = wait->end - wait->start;
        /* A call that never returned, such as a read of the terminal, held nothing up. */
        if (!wait->object || wait->cut || length < MAX(LARGE_IN_ALL, unseen / 100 * LARGE_SHARE) ||
            !groups_matters(groups, length, LARGE_SHARE) || is_told(groups, wait))
            continue;
        tell(groups, wait);
        if (++examined == BLOCKED_CALLS_EXAMINED)
            return;
    }
}
