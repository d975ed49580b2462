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
};

/* Fills in the cause, waker and certainty of `task`'s open wait, at the moment of waking. */
void wakers_judge(struct objects *objects, const struct waking *waking, struct task *task);
/* Corrects them by what `task`'s call returned. */
void wakers_review(const struct objects *objects, const struct task *task, int64_t result,
                   struct slice *wait);

#endif
