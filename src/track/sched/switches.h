/* What a context switch does to the thread that leaves a CPU and to the one that takes it. */
#ifndef WW_TRACK_SCHED_SWITCHES_H
#define WW_TRACK_SCHED_SWITCHES_H

#include "track/sched/sched.h"

/* For EVENT_SWITCH, either side of which may be unknown. */
void switches_take(struct sched *sched, const struct event *event) __attribute__((nonnull));
/* Some kernels trace nothing while the CPU is idle or runs certain tasks, so the switch away from
 * those is missing though no event was lost. In a recording, two other events make up for it.
 * A thread that slept in a call returns from it as soon as it has a CPU again. */
void switches_infer_from_return(struct sched *sched, const struct event *event);
/* A sample shows who runs. That also tells of a thread that has been running since before the trace
 * began, and that may go on for long without an event. */
void switches_infer_from_sample(struct sched *sched, struct task *task, const struct event *event);

#endif
