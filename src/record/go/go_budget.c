#include "record/go/go_process.h"

/* A piece of work that seems to take longer than this has waited for a CPU. */
#define PIECE_MAX (300 * MICROSECOND)

/* Together, the first four come to 2.2% of one CPU. A stall brings hundreds of waits at once and a
 * first look many more, so their bursts are the large ones. */
static const struct allowance_terms TERMS[GO_WORK_COUNT] = {
    [GO_WORK_POLL] = {140, 20 * MILLISECOND},
    [GO_WORK_SWEEP] = {400, 40 * MILLISECOND},
    [GO_WORK_LASTING] = {125, 60 * MILLISECOND},
    [GO_WORK_BRIEF] = {250, 5 * MILLISECOND},
    [GO_WORK_WATCH_LOCKS] = {100, 100 * MILLISECOND},
    [GO_WORK_WATCH_OTHERS] = {300, 30 * MILLISECOND},
};

bool go_may_spend(const struct go_recording *recording, enum go_work work)
{
    return !allowance_is_spent(recording->allowances[work], recording->now);
}

bool go_is_overdrawn(const struct go_recording *recording, enum go_work work)
{
    return allowance_is_spent(recording->allowances[work],
                              recording->now + TERMS[work].burst * TERMS[work].share);
}

void go_spend(struct go_recording *recording, enum go_work work, nanos cost)
{
    allowance_charge(&recording->allowances[work], TERMS[work], recording->now,
                     cost * 100 / recording->shares_percent);
}

void go_spend_since(struct go_recording *recording, enum go_work work, nanos began)
{
    const nanos cost = MIN(nanos_now() - began, PIECE_MAX);
    recording->charged += cost;
    go_spend(recording, work, cost);
}
