/* Locks that matter more, or less, than the jobs' time shows. */
#include "explain/findings/apart.h"

#define HARMLESS_LOCKS_MAX 3
#define INVERSIONS_EXAMINED 10

static bool is_inversion(const struct trace *trace, const struct cause *cause, nanos waited)
{
    const int high = trace_thread(trace, cause->waiter.thread)->priority;
    const int middle = trace_thread(trace, cause->rival)->priority;
    const int low = trace_thread(trace, cause->culprit.thread)->priority;
    const bool rival_is_between = cause->rival && high <= middle && middle < low;
    return cause_is_through_lock(cause) && rival_is_between &&
           cause->time >= MAX(DELAY_MIN, waited / 100 * INVERSION_SHARE);
}

static bool judge_inversion(struct cause_groups *groups, const struct stall *wait)
{
    const nanos waited = wait->end - wait->start;
    struct causes causes = apart_explain(groups, wait);
    const struct cause *found = NULL;
    VEC_EACH (cause, &causes)
        found = !found && is_inversion(groups->analysis->trace, cause, waited) ? cause : found;
    if (found) {
        struct cause_group *group = apart_finding_for(groups, found, wait);
        group_label(group, FINDING_INVERSION,
                    (struct fact){FACT_INVERSION, .party = found->waiter,
                                  .other = found->culprit.thread, .third = found->rival,
                                  .time = waited, .other_time = found->time});
        group->finding.worst = *wait;
    }
    VEC_FREE(&causes);
    return found;
}

/* A thread was given its priority because its waits matter, whether or not a job shows that. */
void find_inversion(struct cause_groups *groups)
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
void find_harmless_locks(struct cause_groups *groups)
{
    const struct analysis *analysis = groups->analysis;
    size_t noted = 0;
    if (groups->diagnosis->lead != JOB_RUN || !diagnosis_is_complete(groups->diagnosis))
        return;
    EACH_OBJECT_TOTAL (total, &analysis->totals) {
        const bool looks_guilty = object_is_lock(trace_object(analysis->trace, total->object)) &&
                                  groups_matters(groups, total->wait, HARMLESS_WAIT_SHARE);
        const bool holds_up_run = total->held_up >= groups->window / 100;
        if (noted == HARMLESS_LOCKS_MAX || !looks_guilty || holds_up_run ||
            is_blamed(groups, total->object))
            continue;
        struct cause_group *note = groups_add(groups);
        group_label(note, FINDING_HARMLESS,
                    (struct fact){FACT_HARMLESS_LOCK, .party.object = total->object,
                                  .time = total->wait, .other_time = total->held_up});
        note->finding.cost = total->wait;
        note->finding.worst.object = total->object;
        noted++;
    }
}
