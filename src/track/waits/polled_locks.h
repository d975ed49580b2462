/* A lock on a file may be polled: a try is refused, the thread sleeps, and it tries again. That
 * sleep is a wait for the lock, though the kernel knows it only as a sleep. */
#ifndef WW_TRACK_WAITS_POLLED_LOCKS_H
#define WW_TRACK_WAITS_POLLED_LOCKS_H

#include "track/waits/objects.h"

/* A zeroed one is empty. */
struct polled_locks {
    VEC(struct held_file_lock {
        struct file_lock lock;
        struct task *task;
        int32_t descriptor; /* negative if the call was not traced */
    })
    held; /* the oldest first */
};

/* Takes an EVENT_FILE_LOCK. */
void polled_locks_take(struct polled_locks *locks, struct objects *objects, struct task *task,
                       const struct event *event);
/* Makes the task's new wait one for the lock that it was just refused, if it is a sleep. */
void polled_locks_claim_wait(struct objects *objects, struct task *task);
void polled_locks_free(struct polled_locks *locks);

#endif
