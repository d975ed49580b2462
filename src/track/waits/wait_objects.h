/* Chooses what a wait is for, by its system call and its stack. */
#ifndef WW_TRACK_WAITS_WAIT_OBJECTS_H
#define WW_TRACK_WAITS_WAIT_OBJECTS_H

#include "track/threads/stack_hints.h"
#include "track/waits/objects.h"

/* Fills in the object and the call of `task`'s open wait. */
void wait_objects_choose(struct objects *objects, struct task *task, enum leaving leaving,
                         struct stack_hint stack_hint);
/* Gives `task`'s open wait a stack that was read while it slept, if that tells more. */
void wait_objects_add_late_stack(struct objects *objects, struct stack_hints *stack_hints,
                                 struct task *task, stack_id stack);

#endif
