/* The tracker's working state for one thread, shared by the files of this folder. */
#ifndef WW_TRACK_THREADS_TASK_H
#define WW_TRACK_THREADS_TASK_H

#include "model/event.h"
#include "model/runtimes/kernel.h"
#include "model/trace.h"

/* The system call that a task is inside. */
struct open_call {
    name_id name; /* 0 outside any */
    enum call_family family;
    enum call_action action;
    bool has_arguments; /* false if only a stack named it */
    bool presumed;      /* from an intent, and not traced */
    bool timed;
    uint16_t futex_op;
    uint32_t value;
    int32_t other;
    uint64_t first;
    uint64_t wake_number; /* of a futex call that wakes: its number in missing_wakes, or 0 */
    stack_id stack;       /* of any sample or wait inside it */
};

/* What the kernel made a task wait for. */
struct kernel_wait {
    name_id call;
    name_id lock_taker;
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
    uint32_t parts;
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
    bool has_name;
    bool waiting; /* it is inside a wait of the runtime, which may be several of the kernel's */
    bool slept;   /* one of those has ended */
    bool found;   /* that wait was only found in progress, so its end may not be told */
    struct named_object awaited;
    struct named_object object; /* of the open wait; it has no label if its futex is its object */
    stack_id wait_stack, running_stack;
    int32_t holder;
    name_id collector;
    nanos holder_seen, running_until;
    nanos collected_since, collected_until;
};

struct release {
    nanos time; /* 0 for none */
    thread_id by;
    stack_id stack;
};

/* What evidence, apart from its name and its creator, says of whose thread a task is. */
enum __attribute__((packed)) task_origin {
    ORIGIN_UNEXAMINED,
    ORIGIN_UNCLEAR, /* its first stack did not tell */
    ORIGIN_KERNEL,
    ORIGIN_PROGRAM,
};

/* The last read of an interpreter's frames. */
struct managed_read {
    stack_id stack;
    stack_id native;  /* of a sample since then; or 0 */
    uint32_t repeats; /* how many reads just before it found the same */
    nanos time;
    nanos given_to; /* the start of the last slice off the CPU that a read fell in */
};

struct task {
    thread_id id;
    uint32_t losses_seen;
    nanos last_seen;
    int32_t confirmed_tid, confirmed_pid; /* of the last event that was looked into; or 0 */
    bool started;                         /* `open` is valid */
    bool exiting;
    bool made_calls;
    bool had_event;          /* it was the current task of one */
    bool left_by_tracepoint; /* it is off its CPU, and a sched_switch said so */
    bool woken_early;        /* a waking came before the switch-out that it may answer */
    bool process_presumed;   /* taken from its creator, for want of better */
    enum task_origin origin;
    nanos woken_early_at;
    thread_id last_exited_child; /* of the processes that it forked */
    struct slice open;

    /* A wait's cause is final only when its call returns, or later for one that timed out. Until
     * then it and the slices after it stay here. */
    VEC(struct slice) held;
    size_t awaiting_return; /* 1 + that wait's place in `held`, or 0 */
    bool awaiting_waker;
    bool awaiting_wake;   /* it runs, and the wake-up that ended its last wait has not been seen */
    bool awaiting_reason; /* of a poll, which the next use of a socket will show */
    struct task *next_awaiting; /* on the same object */

    struct open_call call;
    /* Apart, because a wait on a condition often includes one on its mutex. */
    struct retry lock_retry, other_retry;
    object_id recent[4]; /* the futexes that it last waited for */

    uint64_t contended_lock; /* the address of the kernel's lock that it is trying to take, or 0 */
    name_id faulted_file;    /* that its last fault on a mapped file was for */
    struct kernel_wait kernel_wait;      /* of the open wait */
    struct kernel_wait last_kernel_wait; /* of the last uninterruptible one that had a stack */

    bool left_for_idle; /* its open preempted slice began with its CPU going idle */
    bool was_throttled;
    bool has_target_cpu; /* a sched_wakeup put the CPU of its open woken slice there */
    bool neighbour;
    bool serves_interrupts;
    bool has_affinity;
    struct affinity affinity;

    name_id call_to_restart; /* the one that has just returned, if the kernel will restart it */
    stack_id last_site;
    nanos last_site_time;

    reason_id scheduler_reason; /* of its idle waits, once it is known to run a runtime's tasks */

    struct managed_state managed;
    struct intent intent;
    stack_id release_stack; /* of the release that it is making */
    /* Where wake-ups are not traced: its place among the sleepers, and the release that it is owed.
     */
    uint32_t queue;
    struct task *next_queued;
    struct release owed;

    int32_t holder; /* the tid that had the lock when it began to wait, or when last looked at */
    nanos holder_seen;
    nanos sampled_until;
    struct managed_read frames_read;
    bool has_baseline;
    nanos user_before, system_before; /* used before the recording */
};

#endif
