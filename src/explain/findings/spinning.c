/* Threads that spin are either on the walk, at a lock, or off it, waiting for the code that is. */
#include "explain/findings/labels.h"
#include "explain/findings/overhead.h"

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

static bool is_spinning(enum reason_kind reason)
{
    return reason == REASON_SPIN;
}

/* Returns whether samples show spinning, or else lock calls, which often wake nobody too. */
static bool label_sampled_spin(struct cause_groups *groups)
{
    const struct fact fact = overhead_fact(groups, FACT_SPIN_SAMPLES, is_spinning);
    const bool has_share = fact.time > fact.other_time / 100 * SPINNING_SHARE;
    if (has_share && groups_matters(groups, fact.time, LARGE_SHARE))
        label_group(groups, fact);
    const nanos in_lock_calls = overhead_fact(groups, FACT_LOCK_CALLS, reason_is_lock_call).time;
    return fact.time > 0 || in_lock_calls > fact.other_time / 100 * LARGE_LOCK_SHARE;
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
