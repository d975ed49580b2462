/* The state of this folder, which infers from the scheduler's events what each thread does.
 *
 *     (created) -> woken -> running -> waiting -> woken ...
 *                             |  ^-- preempted
 *                             '----> (dead)
 *
 * Its invariants, which debug builds assert:
 * - A CPU's `current` is running on that CPU, and each running task is its CPU's `current`, unless
 *   the trace has no CPU column.
 * - Only a running task leaves a CPU, and only a waiting one has its wait ended.
 * - No stated task is ever handled here. */
#ifndef WW_TRACK_SCHED_SCHED_H
#define WW_TRACK_SCHED_SCHED_H

#include "track/sched/cpus.h"
#include "track/sched/throttling.h"
#include "track/waits/sleeps.h"

struct sched_task {
    int32_t confirmed_tid, confirmed_pid; /* of the last event that was looked into; or 0 */
    uint32_t losses_seen;
    bool had_event;          /* it was the current task of one */
    bool left_by_tracepoint; /* it is off its CPU, and a sched_switch said so */
    bool left_for_idle;      /* its open preempted slice began with its CPU going idle */
    bool was_throttled;
    bool has_target_cpu; /* a sched_wakeup put the CPU of its open woken slice there */
    bool has_affinity;
    struct affinity affinity;
};

/* Zeroed but for its pointers and the sink of `cpus`, it is ready. */
struct sched {
    struct trace *trace;
    struct tasks *tasks;
    const struct thread_tracks *tracks;
    struct stack_hints *stack_hints;
    struct sockets *sockets;
    struct sleeps *sleeps;

    nanos now;
    bool traces_waking;      /* the trace has sched_waking, which is logged where the waker is */
    int64_t missed_switches; /* times that a CPU ran another task than its last switch said */
    VEC(nanos) losses;       /* when each loss of events began */
    nanos lost_until;        /* until then some CPU is unseen, and could run any thread */
    bool is_left_out;        /* the recording has no detail just now */
    struct throttling throttling;
    struct cpus cpus;
    /* Those that inferred_calls.c has made up so far, by their action. */
    struct inferred_call {
        name_id name;
        enum call_family family;
    } inferred_calls[ACTION_CONNECT + 1];
};

/* A thread of the kernel's that has not started, which takes the tid over. */
struct task *sched_add_task(struct sched *sched, int32_t tid);
/* Sets each thread's `outside_filter`, once processes are settled. */
void sched_mark_outside_filter(const struct sched *sched);
void sched_free(struct sched *sched);

static inline bool sched_is_losing_events(const struct sched *sched)
{
    return sched->now < sched->lost_until || sched->is_left_out;
}

#endif
