/* What a runtime's agent tells of a thread's managed code, such as Java.
 *
 * Such a runtime parks a thread on a futex of the thread's own, whatever it waits for. So the
 * object of the wait is the one that the agent names, or else the one that the frames name. The
 * agent's frames take the place of the generated code in a stack, which cannot be unwound. */
#ifndef WW_TRACK_MANAGED_H
#define WW_TRACK_MANAGED_H

#include "track/objects.h"

/* Zeroed but for its first two fields, it is ready. */
struct managed {
    struct objects *objects;
    struct stack_hints *stack_hints;
    struct map joined_stacks; /* by the managed stack and the native one */
};

/* Takes an EVENT_MANAGED. */
void managed_take(struct managed *managed, struct task *task, const struct event *event);
/* Call before a wait begins. Returns the stack that it should have, and updates `hint`. */
stack_id managed_before_wait(struct managed *managed, struct task *task, stack_id stack,
                             struct stack_hint *hint);
/* Call once the wait has begun. */
void managed_note_holder(struct task *task);
/* Call as the task's open wait ends, once its waker is known. */
void managed_finish_wait(struct objects *objects, struct task *task, nanos now);
/* The stack that a sample should have. */
stack_id managed_sample_stack(struct managed *managed, const struct task *task,
                              const struct event *sample);
void managed_free(struct managed *managed);

#endif
