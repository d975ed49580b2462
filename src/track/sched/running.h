/* Keeps the belief of who runs where in step with what the events show. An event that
 * does not fit a thread's state means that others are missing. The time that they would have
 * explained becomes unknown; no state is ever invented. */
#ifndef WW_TRACK_SCHED_RUNNING_H
#define WW_TRACK_SCHED_RUNNING_H

#include "track/sched/sched.h"

/* The living task with this tid, which is added if it is new. NULL for the idle task. */
struct task *running_mention(struct sched *sched, int32_t tid, name_id name);
/* Makes the task in which the event happened the running one, and returns it. NULL if the CPU was
 * idle, or nobody knows who ran. */
struct task *running_enter_event(struct sched *sched, const struct event *event);
/* An event shows `task`, or the idle task if that is NULL, on the CPU with this number. */
void running_observe(struct sched *sched, struct task *task, uint16_t number);
/* Opens the task's running slice. The caller opens the CPU's. */
void running_start(struct sched *sched, struct task *task, uint16_t cpu);
/* The task was seen to run with this stack. Either may be absent. */
void running_note_site(struct sched *sched, struct task *task, stack_id stack);

/* If the task has a CPU, it has it no longer, and nothing says who does. */
void running_vacate_cpu(struct sched *sched, const struct task *task, nanos time);
/* The task's state is unknown from `time` on, or from the start of its open slice if later. */
void running_mark_unknown(struct sched *sched, struct task *task, nanos time);
/* Likewise, from the last event that confirmed its state. */
void running_mark_unknown_since_seen(struct sched *sched, struct task *task);
void running_on_lost(struct sched *sched, const struct event *event);
/* A loss reaches a thread only when it is next mentioned, so that it costs nothing per thread. */
void running_apply_losses(struct sched *sched, struct task *task);

#endif
