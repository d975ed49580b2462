/* Waits for the kernel itself: for one of its locks, for the disk, or for memory. */
#ifndef WW_TRACK_WAITS_KERNEL_WAITS_H
#define WW_TRACK_WAITS_KERNEL_WAITS_H

#include "track/threads/stack_hints.h"
#include "track/waits/objects.h"

/* Takes an EVENT_CONTENTION, EVENT_CONTENTION_END or EVENT_FILE_FAULT. */
void kernel_waits_take(struct task *task, const struct event *event);
/* Works out what the task's open wait is for, in its `kernel_wait`. */
void kernel_waits_examine(const struct trace *trace, struct task *task, enum leaving leaving,
                          struct stack_hint stack_hint);
/* Gives the open wait its reason. That is left until it ends, when its file may have a name. */
void kernel_waits_finish(struct objects *objects, struct task *task);

#endif
