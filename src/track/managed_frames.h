/* An interpreter's frames are read from outside, at moments of the recorder's choosing. Each read
 * is given only to what the thread was doing for the whole of it:
 *
 *     waiting       the frames become the outer part of that wait's stack
 *     running       the read is a sample, in place of those that show only the interpreter
 *     preempted     likewise, if it lost its CPU only just now, and dated to that moment
 *
 * A native sample is of another moment. It is joined to the frames only if they stay the same for
 * many reads around it, as they do in one long call to a C library. */
#ifndef WW_TRACK_MANAGED_FRAMES_H
#define WW_TRACK_MANAGED_FRAMES_H

#include "track/objects.h"

/* One that is zeroed but for its first two fields is ready. */
struct managed_frames {
    struct objects *objects;
    struct stack_hints *stack_hints;
    struct map joined; /* stacks, by their managed and their native part */
};

/* Takes an EVENT_FRAMES. True if it makes a sample, which it then fills in. */
bool managed_frames_take(struct managed_frames *frames, struct task *task,
                         const struct event *event, struct event *sample);
/* True if the task's reads stand in for this native sample. */
bool managed_frames_replace_sample(struct managed_frames *frames, struct task *task,
                                   const struct event *sample);
/* Completes the stack of an open wait that has only managed frames. False if it is no such wait. */
bool managed_frames_add_native(struct managed_frames *frames, struct task *task, stack_id native);
void managed_frames_free(struct managed_frames *frames);

#endif
