/* What a context switch does to the thread that leaves a CPU and to the one that takes it. */
#ifndef WW_TRACK_SCHED_SWITCHES_H
#define WW_TRACK_SCHED_SWITCHES_H

#include "track/sched/sched.h"

/* For EVENT_SWITCH, either side of which may be unknown. */
void switches_take(struct sched *sched, const struct event *event) __attribute__((nonnull));

#endif
