/* Where a runtime schedules tasks of its own, the walk of a run ends in its scheduler, and cannot
 * tell which task the run waited for. A task that blocked its thread in a system call for much of
 * that time is the one thing that is seen, and so it is told, as an inference. */
#include "explain/findings/apart.h"

#define BLOCKED_CALLS_EXAMINED 3

static bool is_told(const struct cause_groups *groups, const struct stall *wait)
{
    VEC_EACH (group, &groups->all)
        VEC_EACH (cause, &group->causes)
            if (cause->waiter.object == wait->object || cause->culprit.object == wait->object)
                return true;
    return false;
}

static nanos unseen_time(const struct diagnosis *diagnosis)
{
    nanos time = 0;
    VEC_EACH (cause, &diagnosis->causes)
        time = MIN(time + (cause->reason == REASON_UNSEEN ? cause->time : 0), NANOS_MAX);
    return time;
}

static void tell(struct cause_groups *groups, const struct stall *wait)
{
    struct causes causes = apart_explain(groups, wait);
    if (causes.count) {
        causes.items->flags |= CAUSE_INFERRED;
        apart_finding_for(groups, causes.items, wait);
    }
    VEC_FREE(&causes);
}

void find_blocked_tasks(struct cause_groups *groups)
{
    size_t examined = 0;
    if (groups->diagnosis->lead != JOB_RUN ||
        !groups_matters(groups, unseen_time(groups->diagnosis), LARGE_SHARE))
        return;
    VEC_EACH (wait, &groups->long_waits->ranked) {
        const nanos length = wait->end - wait->start;
        const bool is_long = length >= HICCUP_MAX && groups_matters(groups, length, LARGE_SHARE);
        /* A call that never returned, such as a read of the terminal, held nothing up. */
        if (!wait->object || wait->cut || !is_long || is_told(groups, wait))
            continue;
        tell(groups, wait);
        if (++examined == BLOCKED_CALLS_EXAMINED)
            return;
    }
}
