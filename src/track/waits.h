/* A wait from its system call to that call's return, and on through any retries. */
#ifndef WW_TRACK_WAITS_H
#define WW_TRACK_WAITS_H

#include "track/life.h"
#include "track/wakers.h"

struct waits {
    const struct lives *lives;
    struct objects *objects;
    bool returns_traced;
};

void waits_on_call(struct waits *waits, struct task *task, const struct event *event);
void waits_on_return(struct waits *waits, struct task *task, const struct event *event);
/* Stands for the futex call of a release, where calls are not traced. */
void waits_on_release(struct waits *waits, struct task *task, uint64_t address, nanos time);
/* Opens a waiting slice at a switch-out. */
void waits_begin(struct waits *waits, struct task *task, enum leaving leaving, stack_id stack,
                 struct clue clue, nanos time);
/* Ends the open wait, and opens a woken slice. With no `waking`, its cause stays unknown. */
void waits_end(struct waits *waits, struct task *task, const struct waking *waking, nanos time);
/* Nothing more will be learnt of the task's call or its past waits. */
void waits_abandon(struct waits *waits, struct task *task);
/* The trace ends during the open wait. */
void waits_leave_unfinished(struct waits *waits, struct task *task);

#endif
