/* Where a runnable thread queued, and why it did not run, where that is more than another thread
 * having its CPU. A woken or preempted slice is cut into parts, so that each has one CPU and one
 * reason. */
#ifndef WW_TRACK_SCHED_RUNNABLE_H
#define WW_TRACK_SCHED_RUNNABLE_H

#include "track/sched/sched.h"

/* Call before the task's open woken or preempted slice ends. `cpu` is where it runs next, and
 * `rival` is who ran there last, if anybody. */
void runnable_before_end(struct sched *sched, struct task *task, uint16_t cpu,
                         const struct task *rival);
/* Call before the task's open running slice ends. */
void runnable_before_switch_out(struct sched *sched, struct task *task);
void runnable_on_migrate(struct sched *sched, const struct event *event);
void runnable_on_steal(struct sched *sched, const struct event *event);
void runnable_on_affinity(struct sched *sched, const struct event *event);

#endif
