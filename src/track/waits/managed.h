/* Gives a thread's waits and samples the frames of its managed code, such as Java or Python. They
 * take the place of the generated code or the evaluation loop in a native stack. They come in two
 * ways.
 *
 * An agent inside the runtime sends notes. Such a runtime parks a thread on a futex of the thread's
 * own, whatever it waits for. So the object of the wait is the one that the agent names, or else
 * the one that the native frames name.
 *
 * An interpreter's frames are read from outside, at moments of the recorder's choosing. Each read
 * is given only to what the thread was doing for the whole of it:
 *
 *     waiting       the frames become the outer part of that wait's stack
 *     running       the read is a sample, in place of those that show only the interpreter
 *     preempted     likewise, if it lost its CPU only just now, and dated to that moment
 *
 * A native sample is of another moment. It is joined to those frames only if they stay the same for
 * many reads around it, as they do in one long call to a C library. */
#ifndef WW_TRACK_WAITS_MANAGED_H
#define WW_TRACK_WAITS_MANAGED_H

#include "track/threads/stack_hints.h"
#include "track/waits/objects.h"

/* Zeroed but for its first two fields, it is ready. */
struct managed {
    struct objects *objects;
    struct stack_hints *stack_hints;
    struct map joined_stacks; /* by the managed stack and the native one */
};

/* Takes an EVENT_MANAGED. */
void managed_take_note(struct managed *managed, struct task *task, const struct event *event);
/* Takes an EVENT_FRAMES. True if it makes a sample, which it then fills in. */
bool managed_take_read(struct managed *managed, struct task *task, const struct event *event,
                       struct event *sample);
/* Adds the managed frames to a native sample. False if the task's reads stand in for it. */
bool managed_take_sample(struct managed *managed, struct task *task, struct event *sample);
/* Completes the stack of an open wait that has only managed frames. False if it is no such wait. */
bool managed_add_native(struct managed *managed, struct task *task, stack_id native);
/* Call before a wait begins. Returns the stack that it should have, and updates `hint`. */
stack_id managed_before_wait(struct managed *managed, struct task *task, stack_id stack,
                             struct stack_hint *hint);
/* Call once the wait has begun. */
void managed_note_holder(struct task *task);
/* Call as the task's open wait ends, once its waker is known. */
void managed_finish_wait(struct objects *objects, struct task *task, nanos now);
void managed_free(struct managed *managed);

#endif
