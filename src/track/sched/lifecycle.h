/* The creation and the exit of threads. */
#ifndef WW_TRACK_SCHED_LIFECYCLE_H
#define WW_TRACK_SCHED_LIFECYCLE_H

#include "track/private.h"

/* Comes twice for one child when both task_newtask and sched_process_fork are traced. */
void lifecycle_on_fork(struct tracker *tracker, const struct event *event, struct task *parent);
void lifecycle_on_wakeup_new(struct tracker *tracker, const struct event *event,
                             struct task *current);
/* Opens a new thread's first slice, in which it waits for a CPU. */
void lifecycle_start_created(struct tracker *tracker, struct task *task, nanos time);
/* When a thread that is not the leader calls exec, it takes the leader's tid. */
void lifecycle_before_exec(struct tracker *tracker, const struct event *event);
/* For EVENT_EXIT, after which the task still runs for a moment. */
void lifecycle_on_exit(struct tracker *tracker, const struct event *event, struct task *task);
/* Closes the task's last slice at `time`. */
void lifecycle_end(struct tracker *tracker, struct task *task, nanos time);
/* The recorder found the thread gone from /proc. */
void lifecycle_on_vanished(struct tracker *tracker, const struct event *event);
/* The trace ends, and the task has not been seen to exit. */
void lifecycle_at_trace_end(struct tracker *tracker, struct task *task);

#endif
