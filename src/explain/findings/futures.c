/* A thread that submits a task and then waits for its future, over and over, makes a pool run one
 * task at a time. The threads take turns, but at no lock. */
#include "explain/findings/findings.h"

static bool runs_alone(const struct cause *cause)
{
    return cause_is_plain_running(cause) && cause->flags & CAUSE_ALONE;
}

void label_awaited_futures(struct cause_groups *groups)
{
    const struct analysis *analysis = groups->analysis;
    EACH_OBJECT_TOTAL (total, &analysis->totals) {
        if (trace_object(analysis->trace, total->object)->kind != OBJECT_FUTURE ||
            total->waits < LOOP_ROUNDS_MIN || !groups_matters(groups, total->wait, SERIAL_SHARE))
            continue;
        struct cause_group *group = groups_largest(groups, runs_alone);
        /* Tasks that mostly overlap, or one long one among them, are another matter. */
        if (group->finding.time < total->wait / 2 || total->longest > total->wait / 2)
            continue;
        group_label(group, FINDING_SERIAL,
                    (struct fact){FACT_AWAITED_FUTURES,
                                  .party = {0, sites_place(analysis, total->stack), total->object},
                                  .time = total->wait, .count = total->waits});
        return;
    }
}
