/* Who ended a wait. A wrong waker is the worst error that whywait can make, so each rule here
 * falls back on "unknown". */
#ifndef WW_TRACK_WAITS_WAKERS_H
#define WW_TRACK_WAITS_WAKERS_H

#include "track/waits/objects.h"

struct waking {
    const struct event *event;
    struct task *current; /* NULL if the CPU was idle, or nobody knows who ran */
    bool idle;
    enum context context;    /* from the flags, irq events or the stack */
    enum wake_source source; /* in an interrupt: whose, if anything says */
    bool is_loopback;        /* a softirq is delivering what the current task sends */
};

/* Whether the current task made the wake-up, and was not merely interrupted by it. */
static inline bool waking_is_by_current(const struct waking *waking)
{
    if (!waking->current)
        return false;
    if (waking->context == CONTEXT_UNKNOWN)
        return call_wakes_futex(&waking->current->call);
    return waking->context == CONTEXT_TASK;
}

/* Names a waker that was not seen to end the wait. */
void wakers_infer(struct slice *wait, thread_id waker, stack_id stack);
/* Fills in the cause, waker and certainty of `task`'s open wait, at the moment of waking. */
void wakers_judge(struct objects *objects, const struct waking *waking, struct task *task);
/* Corrects them by what `task`'s call returned. */
void wakers_review(struct objects *objects, const struct task *task, int64_t result,
                   struct slice *wait);

#endif
