/* All code takes some locks and some page faults, and naming those would only cut its real cause
 * into pieces. So samples keep such a reason only if their kind of overhead is a large part of what
 * the jobs ran, or waited behind. The rest are plain running again, or plain waits for a CPU. */
#include "explain/causes/causes.h"

/* Of all the jobs, and of the slow ones. */
struct amount {
    double all, slow;
};

/* Reasons with one label are one kind of overhead. */
struct amounts {
    struct amount sampled;
    struct amount by_label[FINDING_KIND_COUNT];
    double contention; /* the time that shows that locks are fought over, and not merely taken */
};

static void add(struct amount *amount, const struct cause *cause)
{
    amount->all += (double)cause->time;
    amount->slow += (double)cause->slow_time;
}

/* Readers never wait for each other, and yet slow each other down. */
static bool shows_contention(const struct cause *cause)
{
    const bool shares_rwlock =
        cause->reason == REASON_RWLOCK_CALLS && !(cause->flags & CAUSE_ALONE);
    return cause->reason == REASON_CONTENDED_LOCK || shares_rwlock ||
           cause_is_through_lock(cause) || cause_is_waking(cause);
}

static struct amounts add_up(const struct cause_sums *sums)
{
    struct amounts amounts = {0};
    VEC_EACH (sum, &sums->all) {
        amounts.contention += shows_contention(&sum->cause) ? (double)sum->cause.time : 0;
        if (sum->pool)
            add(&amounts.sampled, &sum->cause);
        if (sum->pool && sum->cause.reason)
            add(&amounts.by_label[REASON_KINDS[sum->cause.reason].label], &sum->cause);
    }
    return amounts;
}

static bool is_large(const struct amounts *amounts, enum reason_kind reason)
{
    const struct amount *amount = &amounts->by_label[REASON_KINDS[reason].label];
    const bool is_uncontended = amounts->contention * 100 < amount->all * CONTENDED_SHARE;
    if (reason_is_lock_call(reason) && is_uncontended)
        return false;
    /* Starting a program takes page faults, for about a quarter of a compiler's or a script's run.
     * A fight over a lock is no part of any healthy code. */
    const double share = reason == REASON_PAGE_FAULTS  ? PAGE_FAULT_SHARE
                         : reason_is_lock_call(reason) ? LARGE_SHARE
                                                       : OVERHEAD_SHARE;
    return amount->all * 100 > amounts->sampled.all * share ||
           amount->slow * 100 > amounts->sampled.slow * share;
}

void overhead_keep_large(struct cause_sums *sums)
{
    const struct amounts amounts = add_up(sums);
    VEC_EACH (sum, &sums->all) {
        struct cause *cause = &sum->cause;
        if (!sum->pool)
            continue;
        const bool may_be_ordinary = reason_is_overhead(cause->reason) || cause->rival;
        if (cause->reason && may_be_ordinary && !is_large(&amounts, cause->reason)) {
            cause->reason = REASON_NONE;
            cause->subject = NULL;
        }
        if (reason_is_overhead(cause->reason) || cause->rival)
            cause->detail = NULL;
        /* Which of its own work a thread waited behind makes no difference to it. */
        if (cause_is_wait_for_cpu(cause))
            cause->culprit.stack = sum->pool = 0;
    }
}
