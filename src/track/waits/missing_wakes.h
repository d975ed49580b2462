/* Wakers for waits whose wake-up the trace lacks, has too late, or has only where it arrived.
 *
 * A trace of one process lacks what an exiting thread does last. sched_wakeup may be logged by an
 * interrupt on the target's CPU. And where the CPUs' clocks differ, a wake-up may be dated after
 * its target ran. Other events often still show the waker, who is then marked as inferred. */
#ifndef WW_TRACK_WAITS_MISSING_WAKES_H
#define WW_TRACK_WAITS_MISSING_WAKES_H

#include "track/waits/wakers.h"

/* A woken thread runs long before this many more futex calls have woken others. */
#define WAKE_CALLS_KEPT 256

struct missing_wakes {
    uint64_t count; /* of all calls so far; the last ones are kept, in a ring */
    struct wake_call {
        nanos time;
        object_id object;
        thread_id waker;
        stack_id stack;
        uint32_t most;      /* threads that it can have woken */
        uint32_t explained; /* of those, how many are known */
    } calls[WAKE_CALLS_KEPT];
};

/* `task` has entered a futex call that wakes `object`. */
void missing_wakes_note_call(struct missing_wakes *wakes, struct task *task, object_id object,
                             nanos time);
/* `task` was seen to wake a thread. */
void missing_wakes_note_waking(struct missing_wakes *wakes, const struct task *task);
/* `task` leaves its call with this result. */
void missing_wakes_note_return(struct missing_wakes *wakes, const struct task *task,
                               int64_t result);
/* Fills in what ended `task`'s open wait, if other events show it. Returns when the wait ended,
 * which is `now` if nothing says that it was earlier. */
nanos missing_wakes_infer(struct missing_wakes *wakes, const struct objects *objects,
                          struct task *task, nanos now);
/* A wake-up finds `task` already running. True if it is the one that its last wait lacked. */
bool missing_wakes_is_late(const struct task *task, const struct waking *waking);
/* Gives such a wake-up to that wait. */
void missing_wakes_take_late(struct task *task, const struct waking *waking);

#endif
