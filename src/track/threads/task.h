/* What all the tracker's folders know of one thread: who it is, its open slice, and the system call
 * that it is in. What only one folder needs is that folder's own, and opaque to the others. */
#ifndef WW_TRACK_THREADS_TASK_H
#define WW_TRACK_THREADS_TASK_H

#include "model/event.h"
#include "model/trace.h"
#include "track/threads/syscall.h"

/* What evidence, apart from its name and its creator, says of whose thread a task is. */
enum __attribute__((packed)) task_origin {
    ORIGIN_UNEXAMINED,
    ORIGIN_UNCLEAR, /* its first stack did not tell */
    ORIGIN_KERNEL,
    ORIGIN_PROGRAM,
};

struct task {
    thread_id id;
    bool stated;   /* its source says what it does, so nothing about it is inferred */
    bool declared; /* it is stated, and its number is its id */
    bool started;  /* `open` is valid */
    bool exiting;
    bool made_calls;       /* a system call of it was traced */
    bool process_presumed; /* taken from its creator, for want of better */
    bool name_is_fixed;    /* a runtime gave it, and the kernel's short one must not replace it */
    bool neighbour;        /* it is no part of what was being recorded */
    bool serves_interrupts;
    enum task_origin origin;
    nanos last_seen;
    struct slice open;
    struct open_call call;

    /* Both are NULL in a stated task. They are freed with the task. */
    struct waiter *waiter;    /* the state of waits/ */
    struct sched_task *sched; /* that of sched/ */

    /* A wait's cause is final only when its call returns, or later for one that timed out. Until
     * then it and the slices after it stay here. */
    VEC(struct slice) held;
    size_t awaiting_return; /* 1 + that wait's place in `held`, or 0 */
    bool awaiting_waker;
    bool awaiting_wake;   /* it runs, and the wake-up that ended its last wait has not been seen */
    bool awaiting_reason; /* of a poll, which the next use of a socket will show */

    bool has_baseline;
    thread_id last_exited_child;      /* of the processes that it forked */
    nanos user_before, system_before; /* used before the recording */
    nanos sampled_until;
};

/* A task that has not started is in no state. */
static inline bool task_is(const struct task *task, enum state state)
{
    return task->started && task->open.state == state;
}

#endif
