/* Keeps the tracker's belief of who runs where in step with what the events show. An event that
 * does not fit a thread's state means that others are missing. The time that they would have
 * explained becomes unknown; no state is ever invented. */
#ifndef WW_TRACK_SCHED_RUNNING_H
#define WW_TRACK_SCHED_RUNNING_H

#include "track/private.h"

/* The living task with this tid, which is added if it is new. NULL for the idle task. */
struct task *running_mention(struct tracker *tracker, int32_t tid, name_id name);
/* The task in which the event happened, which is therefore running. NULL if idle or unknown. */
struct task *running_task_of(struct tracker *tracker, const struct event *event);
/* An event shows `task`, or the idle task if that is NULL, on the CPU with this number. */
void running_observe(struct tracker *tracker, struct task *task, uint16_t number);
/* Opens the task's running slice. The caller opens the CPU's. */
void running_start(struct tracker *tracker, struct task *task, uint16_t cpu);
/* The task was seen to run with this stack. Either may be absent. */
void running_note_site(struct tracker *tracker, struct task *task, stack_id stack);

/* The task's state is unknown from `time` on, or from the start of its open slice if later. */
void running_mark_unknown(struct tracker *tracker, struct task *task, nanos time);
/* Likewise, from the last event that confirmed its state. */
void running_mark_unknown_since_seen(struct tracker *tracker, struct task *task);
void running_on_lost(struct tracker *tracker, const struct event *event);
/* A loss reaches a thread only when it is next mentioned, so that it costs nothing per thread. */
void running_apply_losses(struct tracker *tracker, struct task *task);

#endif
