/* A futex wait that loses a race, or times out, and goes straight back to sleep is one wait in
 * several parts. The parts that timed out were really waiting for whoever wakes the object later.
 *
 * A task whose `awaiting_waker` is set is in the list `awaiting` of its `other_retry`'s object, and
 * no other task is in such a list. */
#ifndef WW_TRACK_WAITS_RETRIES_H
#define WW_TRACK_WAITS_RETRIES_H

#include "track/threads/thread_track.h"
#include "track/waits/objects.h"

struct retries {
    const struct thread_tracks *tracks;
    struct objects *objects;
};

/* The task has begun a futex wait, which may be a later part of its last. */
void retries_link(const struct retries *retries, struct task *task);
/* That wait is about to end at `time`. */
void retries_note_end(struct task *task, nanos time);
/* The call of this held wait has returned. */
void retries_note_return(const struct retries *retries, struct task *task,
                         const struct slice *wait);
/* The task wakes the object. */
void retries_note_wake(const struct retries *retries, struct task *task, object_id object,
                       nanos time);
/* The task has gone on to something else. */
void retries_end(const struct retries *retries, struct task *task);

#endif
