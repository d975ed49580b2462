/* What this folder knows of one thread. Nothing outside the folder includes this file. */
#ifndef WW_TRACK_WAITS_WAITER_H
#define WW_TRACK_WAITS_WAITER_H

#include "model/runtimes/kernel.h"
#include "track/threads/task.h"

/* What the kernel made a task wait for. */
struct kernel_wait {
    name_id call;
    name_id function; /* these two are as in `struct kernel_traits` */
    const char *subject;
    enum reason_kind reason;
    enum kernel_lock lock;
    bool page_fault;
    bool lock_traced; /* a tracepoint gave the lock's address */
    bool inferred;
};

/* A futex wait that the thread may yet take up again. */
struct retry {
    object_id object;
    uint32_t value;
    bool timed_out; /* its last part did */
    bool waited;    /* false while each part has proved to be no wait */
    nanos since;
    nanos running; /* the thread's running time when its last part began */
};

/* The object that a task has said that it is about to wait for. */
struct intent {
    bool open;
    bool slept;
    bool relocking; /* it has left a condition, and now wants the condition's mutex */
    nanos since;
    stack_id stack;
    struct sync sync;
};

/* What a runtime's agent has said of a task. See managed.h. */
struct managed_state {
    bool waiting; /* it is inside a wait of the runtime, which may be several of the kernel's */
    bool found;   /* that wait was only found in progress, so its end may not be told */
    bool borrows_futex; /* as the stack of the open wait says */
    struct named_object awaited;
    struct named_object object; /* of the open wait; it has no label if its futex is its object */
    stack_id wait_stack, running_stack;
    int32_t holder;
    name_id collector;
    nanos holder_seen, running_until;
    nanos collected_since, collected_until;
};

/* The last read of an interpreter's frames. */
struct managed_read {
    stack_id stack;
    stack_id native;  /* of a sample since then; or 0 */
    uint32_t repeats; /* how many reads just before it found the same */
    nanos time;
    nanos given_to; /* the start of the last slice off the CPU that a read fell in */
};

struct release {
    nanos time; /* 0 for none */
    thread_id by;
    stack_id stack;
    bool has_woken; /* another sleeper, before the one that keeps this copy */
};

/* A lock on a file that the thread has just failed to get. */
struct refusal {
    nanos time;
    object_id object; /* 0 for none */
    thread_id holder; /* or 0 */
};

struct waiter {
    bool woken_early; /* a waking came before the switch-out that it may answer */
    nanos woken_early_at;
    name_id call_to_restart; /* the one that has just returned, if the kernel will restart it */
    stack_id next_stack;     /* for a switch-out that follows `next_stack_at` at once */
    nanos next_stack_at;
    bool call_is_only_named; /* it was traced, but without its arguments */
    stack_id release_stack;  /* of the release that it is making */
    uint64_t contended_lock; /* the address of the kernel's lock that it is trying to take, or 0 */

    /* Apart, because a wait on a condition often includes one on its mutex. */
    struct retry lock_retry, other_retry;
    struct task *next_awaiting; /* a waker on the same object */
    object_id recent[4];        /* the futexes that it last waited for */

    name_id faulted_file;                /* that its last fault on a mapped file was for */
    struct kernel_wait kernel_wait;      /* of the open wait */
    struct kernel_wait last_kernel_wait; /* of the last uninterruptible one that had a stack */

    bool
        serves_fuse; /* it, or another thread of the process that it leads, has ended a FUSE wait */

    stack_id last_site;
    nanos last_site_time;
    int32_t holder; /* the tid that had the lock when it began to wait, or when last looked at */
    nanos holder_seen;
    reason_id scheduler_reason; /* of its idle waits, once it is known to run a runtime's tasks */

    struct intent intent;
    struct refusal refusal;
    /* Where wake-ups are not traced: its place among the sleepers, and the release that is taken to
     * have woken it. */
    uint32_t queue;
    struct task *next_queued;
    struct release woken_by;

    struct managed_state managed;
    struct managed_read frames_read;
};

#endif
