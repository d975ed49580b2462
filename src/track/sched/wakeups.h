/* What a wake-up does to its target, and the interrupts that wake-ups may come from. */
#ifndef WW_TRACK_SCHED_WAKEUPS_H
#define WW_TRACK_SCHED_WAKEUPS_H

#include "track/sched/sched.h"

/* For EVENT_WAKING and EVENT_WAKEUP. `current` is NULL if the CPU was idle, or nobody knows. */
void wakeups_on_wake(struct sched *sched, const struct event *event, struct task *current);
void wakeups_on_irq(struct sched *sched, const struct event *event);

#endif
