/* The tracker's working state for one thread, shared by the files of this folder. */
#ifndef WW_TRACK_TASK_H
#define WW_TRACK_TASK_H

#include "model/event.h"
#include "model/trace.h"

/* The system call that a task is inside. */
struct open_call {
    name_id name; /* 0 outside any */
    enum call_family family;
    bool has_arguments; /* false if only a stack named it */
    bool timed;
    uint16_t futex_op;
    uint32_t value;
    uint64_t first;
};

/* A futex wait that the thread may yet take up again. */
struct retry {
    object_id object;
    uint32_t value;
    uint32_t parts;
    bool timed_out; /* its last part did */
    nanos since;
    nanos running; /* the thread's running time when its last part began */
};

struct task {
    thread_id id;
    uint32_t losses_seen;
    nanos last_seen;
    bool started; /* `open` is valid */
    bool exiting;
    bool made_calls;
    bool woken_early;      /* a waking came before the switch-out that it may answer */
    bool process_presumed; /* taken from its creator, for want of better */
    struct slice open;

    /* A wait's cause is final only when its call returns, or later for one that timed out. Until
     * then it and the slices after it stay here. */
    VEC(struct slice) held;
    size_t awaiting_return; /* 1 + that wait's place in `held`, or 0 */
    bool awaiting_waker;
    struct task *next_awaiting; /* on the same object */

    struct open_call call;
    /* Apart, because a wait on a condition often includes one on its mutex. */
    struct retry lock_retry, other_retry;
    object_id recent[4]; /* the futexes that it last waited for */

    stack_id last_site;
    nanos last_site_time;
};

#endif
