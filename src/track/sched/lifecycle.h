/* The creation and the exit of threads. */
#ifndef WW_TRACK_SCHED_LIFECYCLE_H
#define WW_TRACK_SCHED_LIFECYCLE_H

#include "track/sched/sched.h"

/* Comes twice for one child when both task_newtask and sched_process_fork are traced. */
void lifecycle_on_fork(struct sched *sched, const struct event *event, struct task *parent);
void lifecycle_on_wakeup_new(struct sched *sched, const struct event *event, struct task *current);
/* Opens a new thread's first slice, in which it waits for a CPU. */
void lifecycle_start_created(struct sched *sched, struct task *task, nanos time);
/* When a thread that is not the leader calls exec, it takes the leader's tid. */
void lifecycle_before_exec(struct sched *sched, const struct event *event);
/* For EVENT_EXIT, after which the task still runs for a moment. */
void lifecycle_on_exit(struct sched *sched, const struct event *event, struct task *task);
/* Closes the task's last slice at `time`, when it died. */
void lifecycle_exit(struct sched *sched, struct task *task, nanos time);
/* The recorder found the thread gone from /proc. */
void lifecycle_on_vanished(struct sched *sched, struct task *task);
/* The trace ends, and the task has not been seen to exit. */
void lifecycle_at_trace_end(struct sched *sched, struct task *task);

#endif
