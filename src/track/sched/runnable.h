/* Where a runnable thread queued, and why it did not run, where that is more than another thread
 * having its CPU. A woken or preempted slice is cut into parts, so that each has one CPU and one
 * reason. */
#ifndef WW_TRACK_SCHED_RUNNABLE_H
#define WW_TRACK_SCHED_RUNNABLE_H

#include "track/private.h"

/* Call before the task's open woken or preempted slice ends. `cpu` is where it runs next, and
 * `rival` is who ran there last, if anybody. */
void runnable_before_end(struct tracker *tracker, struct task *task, uint16_t cpu,
                         const struct task *rival);
/* Call before the task's open running slice ends. */
void runnable_before_switch_out(struct tracker *tracker, struct task *task);
/* Takes an EVENT_MIGRATE, EVENT_THROTTLED, EVENT_STEAL or EVENT_AFFINITY. */
void runnable_take(struct tracker *tracker, const struct event *event);

#endif
