/* A runtime that schedules tasks of its own puts its threads to sleep when it has none to run. The
 * stack of such a wait says so, but under load most waits get no stack. They would be taken for
 * locks and hand-offs, so a thread that has shown such a stack is known by that from then on. */
#ifndef WW_TRACK_WAITS_SCHEDULERS_H
#define WW_TRACK_WAITS_SCHEDULERS_H

#include "track/threads/stack_hints.h"
#include "track/waits/objects.h"

/* Call as the task's open wait ends. */
void schedulers_finish_wait(struct objects *objects, struct task *task);
/* Call with each stack that a wait of the task gets. */
void schedulers_note_stack(struct objects *objects, struct task *task, struct stack_hint hint);

#endif
