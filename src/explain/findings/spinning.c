/* Threads that spin are either on the walk, at a lock, or off it, waiting for the code that is. */
#include "explain/findings/labels.h"

#include "explain/sites/sites.h"
#include "explain/totals/flame.h"

static bool is_spin(const struct cause *cause)
{
    return cause->reason == REASON_SPIN;
}

static void label_group(struct cause_groups *groups, struct fact fact)
{
    struct cause_group *group = groups_largest(groups, is_spin);
    if (!group || group->finding.time < groups->diagnosis->time / 100 * LARGE_SHARE)
        group = groups_largest(groups, cause_is_plain_running);
    if (group)
        group_label(group, FINDING_SPINNING, fact);
}

/* Returns whether samples show spinning at all, in which case they also tell how much there is. */
static bool label_sampled_spin(struct cause_groups *groups)
{
    const struct analysis *analysis = groups->analysis;
    struct tally stacks = {0};
    struct fact fact = {FACT_SPIN_SAMPLES, .time = 0};
    nanos most = 0;
    if (analysis->trace->counters[COUNTER_SAMPLES] &&
        !analysis->trace->counters[COUNTER_UNTIMED_SAMPLES])
        flame_gather(analysis, FLAME_CPU, EVERYTHING, &stacks);
    VEC_EACH (sum, &stacks.sums) {
        fact.other_time = MIN(fact.other_time + sum->time, NANOS_MAX);
        if (sites_stack_info(analysis, sum->link.stack)->reason != REASON_SPIN)
            continue;
        fact.time = MIN(fact.time + sum->time, NANOS_MAX);
        if (sum->time > most)
            fact.party = (struct party){sum->link.thread,
                                        sites_stack_info(analysis, sum->link.stack)->site, 0};
        most = MAX(most, sum->time);
    }
    VEC_FREE(&stacks.sums);
    map_free(&stacks.by_key);
    const bool has_share = fact.time > fact.other_time / 100 * SPINNING_SHARE;
    if (has_share && groups_matters(groups, fact.time, LARGE_SHARE))
        label_group(groups, fact);
    return fact.time > 0;
}

/* One thread keeps waking a futex on which nobody sleeps, while others never stop: they spin there.
 */
void label_spinning(struct cause_groups *groups)
{
    const struct analysis *analysis = groups->analysis;
    thread_id waker = 0;
    int64_t wakes = 0;
    int64_t waits = 0;
    if (label_sampled_spin(groups))
        return;
    VEC_EACH (total, &analysis->totals.threads) {
        const int64_t own = trace_thread(analysis->trace, total->thread)->empty_wakes;
        waker = own > wakes ? total->thread : waker;
        wakes = MAX(wakes, own);
        waits += total->waits;
    }
    if (wakes < EMPTY_WAKES_MIN || waits > wakes / 4)
        return;
    VEC_EACH (total, &analysis->totals.threads) {
        const nanos running = total->states[STATE_RUNNING];
        const bool is_beside_waker =
            total->thread != waker &&
            trace_pid(analysis->trace, total->thread) == trace_pid(analysis->trace, waker);
        const bool hardly_sleeps = total->states[STATE_WAITING] <= running / 5;
        if (is_beside_waker && hardly_sleeps && groups_matters(groups, running, SERIAL_SHARE)) {
            label_group(groups, (struct fact){FACT_EMPTY_WAKES, .party.thread = total->thread,
                                              .other = waker, .time = running, .count = wakes});
            return;
        }
    }
}
