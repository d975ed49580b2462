#include "explain/findings/apart.h"

struct causes apart_explain(const struct cause_groups *groups, const struct stall *stall)
{
    return apart_explain_all(groups, stall, 1);
}

struct causes apart_explain_all(const struct cause_groups *groups, const struct stall *stalls,
                                size_t count)
{
    struct cause_gatherer gatherer = {groups->analysis, .filter = &FILTER_EMPTY};
    struct causes placed = {0};
    struct causes causes = {0};
    for (const struct stall *stall = stalls; stall < stalls + count; stall++) {
        const struct job job = job_on_thread(JOB_CYCLE, stall->thread, stall->start, stall->end);
        causes_add_job(&gatherer, &job, (struct job_norm){0});
    }
    causes_finish(&gatherer, &placed);
    causes_free_gatherer(&gatherer);
    causes_add_up(groups->analysis, &placed, BY_PLACE, &causes);
    VEC_FREE(&placed);
    return causes;
}

/* Whether the cause has a main part in the stall, whose own largest cause is `like`. */
static bool is_in_stall(const struct cause *cause, const struct cause *like,
                        const struct stall *stall)
{
    const bool is_alike = cause->what == like->what && cause->time >= like->time / 2;
    /* Other threads run, sleep and queue for CPUs all the time, and that is no part of this stall.
     */
    const bool is_anybodys = cause->what == WHAT_CPU || cause->what == WHAT_RUNNING ||
                             (cause->what == WHAT_SLEEP && !cause->reason);
    const bool is_anothers = is_anybodys && cause->culprit.thread != like->culprit.thread &&
                             !cause_is_through_lock(cause);
    const struct stall *worst = &cause->worst;
    const nanos shorter = MIN(worst->end - worst->start, stall->end - stall->start);
    return is_alike && !is_anothers && !(cause->flags & CAUSE_PACING) &&
           nanos_overlap(worst->start, worst->end, stall->start, stall->end) > shorter / 2;
}

static bool has_during(const struct cause_group *group, const struct cause *like,
                       const struct stall *stall)
{
    VEC_EACH (cause, &group->causes)
        if (cause->time >= group->causes.items->time / 2 && is_in_stall(cause, like, stall))
            return true;
    return false;
}

/* All that runs alone is one group, wherever it runs. If the stall is much of that, the finding is
 * about the stall, and the rest, such as a runtime's start-up, would only dilute it. Late loops
 * in Node and in Python both need this. */
static void narrow_to_stall(struct cause_group *group, const struct cause *like,
                            const struct stall *stall)
{
    const bool runs_alone = group->causes.items->flags & CAUSE_ALONE;
    if (!runs_alone || stall->end - stall->start < group->finding.time / 4)
        return;
    size_t kept = 0;
    VEC_EACH (cause, &group->causes) {
        if (is_in_stall(cause, like, stall)) {
            group->causes.items[kept++] = *cause;
        } else {
            group->finding.time -= cause->time;
            group->finding.slow_time -= cause->slow_time;
        }
    }
    group->causes.count = kept;
}

struct cause_group *apart_finding_for(struct cause_groups *groups, const struct cause *cause,
                                      const struct stall *stall)
{
    VEC_EACH (group, &groups->all) {
        if (has_during(group, cause, stall)) {
            narrow_to_stall(group, cause, stall);
            return group;
        }
    }
    struct cause_group *group = groups_add(groups);
    VEC_PUSH(&group->causes, *cause);
    group->finding.cost = stall->end - stall->start;
    group->finding.worst = *stall;
    group->finding.inferred = cause->flags & CAUSE_INFERRED;
    return group;
}
