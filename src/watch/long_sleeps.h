/* The sleeps that outlast a round. A window that opens in the middle of one lacks the call, the
 * switch and the stack with which it began. The thread's time up to its wake-up would then be
 * unknown, though nothing was lost, and it may be holding a lock all that while. */
#ifndef WW_WATCH_LONG_SLEEPS_H
#define WW_WATCH_LONG_SLEEPS_H

#include "model/event.h"

/* A zeroed one is empty. */
struct long_sleeps {
    nanos stall; /* set this, or leave it 0 */
    /* When a sleep of that length was last ended by another of the threads, or was for the disk. */
    nanos released_at;
    VEC(struct sleeper) threads; /* those that have been seen in a call */
    struct map by_tid;           /* to 1 + a place in `threads` */
    VEC(struct long_sleep) ended;
};

/* Takes each round's events, which are in no order. */
void long_sleeps_note(struct long_sleeps *sleeps, const struct events *round);
/* Adds an EVENT_FOUND, dated `time`, for each thread that was asleep then. */
void long_sleeps_add_found(const struct long_sleeps *sleeps, nanos time, struct events *out);
/* No window will open before `time` any more. */
void long_sleeps_forget(struct long_sleeps *sleeps, nanos time);
void long_sleeps_free(struct long_sleeps *sleeps);

#endif
