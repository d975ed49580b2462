/* A wait from its system call to that call's return, and on through any retries. */
#ifndef WW_TRACK_WAITS_WAITS_H
#define WW_TRACK_WAITS_WAITS_H

#include "track/sockets/sockets.h"
#include "track/threads/stack_hints.h"
#include "track/waits/missing_wakes.h"
#include "track/waits/polled_locks.h"
#include "track/waits/retries.h"

struct waits {
    const struct thread_tracks *tracks;
    struct objects *objects;
    struct sockets *sockets;
    bool returns_traced;
    name_id futex_name;
    uint32_t intents;
    struct retries retries;
    struct polled_locks polled_locks;
    struct missing_wakes missing_wakes;
};

void waits_init(struct waits *waits, const struct thread_tracks *tracks, struct objects *objects,
                struct sockets *sockets);
/* Gives a new task its `waiter`. */
void waits_add_task(struct task *task);

void waits_on_call(struct waits *waits, struct task *task, const struct event *event);
/* The same for a call that is learnt of only as it sleeps, so what has happened was inside it. */
void waits_on_late_call(struct waits *waits, struct task *task, const struct event *event);
void waits_on_return(struct waits *waits, struct task *task, const struct event *event);
/* Calls of this name are no longer traced, so those that are open may never be seen to return. */
void waits_on_untraced(const struct waits *waits, name_id call);
/* An intent stands for a futex call, until a traced one takes its place. */
void waits_on_intent(struct waits *waits, struct task *task, const struct event *event);
void waits_on_intent_end(struct waits *waits, struct task *task, int64_t result);
/* Call before waits_begin. */
void waits_before_sleep(struct task *task);
/* A release stands for a futex call too. */
void waits_on_release(struct waits *waits, struct task *task, uint64_t address, nanos time);
/* Opens a waiting slice at a switch-out. */
void waits_begin(struct waits *waits, struct task *task, enum leaving leaving, stack_id stack,
                 struct stack_hint stack_hint, nanos time);
/* Ends the open wait, and opens a woken slice. With no `waking`, its cause stays as it is. */
void waits_end(struct waits *waits, struct task *task, const struct waking *waking, nanos time);
/* Nothing more will be learnt of the task's call or its past waits. */
void waits_abandon(struct waits *waits, struct task *task);
/* The trace ends during the open wait. */
void waits_leave_unfinished(struct waits *waits, struct task *task);

#endif
