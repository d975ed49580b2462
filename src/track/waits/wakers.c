#include "track/waits/wakers.h"

#include <errno.h>
#include <linux/futex.h>

static bool in_call(const struct task *task, enum call_family family)
{
    return task->call.name && task->call.family == family;
}

static bool is_sending(const struct task *task)
{
    return in_call(task, CALL_WRITE) || in_call(task, CALL_SEND) || in_call(task, CALL_CLOSE);
}

static bool may_await_socket(const struct task *task)
{
    return !(task->open.flags & SLICE_UNINTERRUPTIBLE) && task->call.name &&
           task->call.family >= CALL_POLL && task->call.family <= CALL_SEND;
}

static void blame(struct slice *wait, const struct waking *waking, bool inferred)
{
    wait->ended_by = WAKE_THREAD;
    wait->waker = waking->current->id;
    wait->waker_stack = waking->event->stack ? waking->event->stack
                        : waking->current->intent.open && !waking->current->intent.sync.size
                            ? waking->current->intent.stack
                            : waking->current->release_stack;
    wait->flags |= inferred ? SLICE_INFERRED : 0;
}

static void judge_interrupt(struct objects *objects, const struct waking *waking, struct task *task)
{
    struct slice *wait = &task->open;
    const bool traffic = waking->context == CONTEXT_SOFTIRQ && may_await_socket(task) &&
                         waking->source != WAKE_TIMER && waking->source != WAKE_DISK;
    if (traffic || waking->source == WAKE_NETWORK)
        objects->usage.items[wait->object].marks |= may_await_socket(task) ? MARK_SOCKET : 0;

    if (traffic && waking->current && is_sending(waking->current)) {
        blame(wait, waking, true); /* loopback: the softirq delivers what this task sends */
    } else if (waking->source != WAKE_UNKNOWN && waking->source != WAKE_INTERRUPT) {
        wait->ended_by = waking->source;
    } else if (in_call(task, CALL_SLEEP)) {
        wait->ended_by = WAKE_TIMER;
    } else if (wait->flags & SLICE_UNINTERRUPTIBLE && in_call(task, CALL_FILE)) {
        wait->ended_by = WAKE_DISK;
        wait->flags |= SLICE_INFERRED;
    } else if (traffic) {
        wait->ended_by = WAKE_NETWORK;
        wait->flags |= SLICE_INFERRED;
    } else if (waking->event->kind == EVENT_WAKING) {
        /* Not so for sched_wakeup, whose interrupt may only carry another CPU's wake-up. */
        wait->ended_by = WAKE_INTERRUPT;
    }
}

/* With no flags, the current task may be a bystander whom an interrupt happened to land on. */
static void judge_unflagged(struct objects *objects, const struct waking *waking, struct task *task)
{
    struct slice *wait = &task->open;
    const struct task *current = waking->current;
    const bool exiting = current->exiting || in_call(current, CALL_EXIT);
    const struct object_usage *usage = &objects->usage.items[wait->object];
    if (call_waits_on_futex(&task->call)) {
        /* A thread wakes its joiner before sched_process_exit says that it is exiting. */
        if (in_call(current, CALL_FUTEX) || exiting || usage->joined == current->id)
            blame(wait, waking, false);
        else if (!(usage->marks & MARK_NOT_JOIN) && !usage->joined)
            blame(wait, waking, true);
        return;
    }
    if (exiting && in_call(task, CALL_CHILD)) {
        blame(wait, waking, false);
        return;
    }
    /* Disks end long uninterruptible waits; the kernel's own locks end short ones. */
    const bool for_disk =
        wait->flags & SLICE_UNINTERRUPTIBLE &&
        (usage->marks & MARK_DESCRIPTOR || waking->event->time - wait->start > MILLISECOND);
    if (tasks_thread(objects->tasks, current)->in_kernel ||
        !(for_disk || in_call(current, CALL_FUTEX) || in_call(current, CALL_SLEEP))) {
        blame(wait, waking, true);
        objects->trace->counters[COUNTER_UNFLAGGED_WAKERS]++;
    }
}

static void learn_from_waker(struct objects *objects, struct task *waker, const struct task *task)
{
    if (tasks_thread(objects->tasks, waker)->in_kernel)
        return;
    if (in_call(waker, CALL_FUTEX) && call_waits_on_futex(&task->call)) {
        objects_note_holder(objects, waker, &task->open);
        if (task->call.futex_op & FUTEX_PRIVATE_FLAG)
            tasks_note_same_process(objects->tasks, waker, task);
    } else if (may_await_socket(task)) {
        objects->usage.items[task->open.object].marks |=
            in_call(waker, CALL_SEND) ? MARK_SOCKET : MARK_PIPE;
    }
}

void wakers_judge(struct objects *objects, const struct waking *waking, struct task *task)
{
    if (waking->context > CONTEXT_TASK || waking->idle) {
        judge_interrupt(objects, waking, task);
    } else if (in_call(task, CALL_SLEEP)) {
        task->open.ended_by = WAKE_TIMER; /* or a signal, which the call's result will show */
    } else if (waking->current && waking->current != task) {
        if (waking->context == CONTEXT_TASK)
            blame(&task->open, waking, false);
        else
            judge_unflagged(objects, waking, task);
        if (task->open.waker)
            learn_from_waker(objects, waking->current, task);
    }
}

static bool timed_out(const struct open_call *call, int64_t result)
{
    switch (call->family) {
    case CALL_POLL:
    case CALL_EPOLL:
        return result == 0;
    case CALL_SLEEP:
        return false;
    case CALL_RECEIVE:
    case CALL_READ:
    case CALL_SIGNAL:
        return result == -EAGAIN;
    default:
        return result == -ETIMEDOUT;
    }
}

/* make and shells wait for their children by waiting for SIGCHLD. */
static bool is_exiting_child(const struct tasks *tasks, thread_id waker, const struct task *task)
{
    const struct trace *trace = tasks->trace;
    if (!waker || !tasks->all.items[waker]->exiting || task->call.family == CALL_FUTEX)
        return false;
    const process_id own = tasks_thread(tasks, task)->process;
    const process_id process = trace->threads.items[waker].process;
    const thread_id parent = trace->threads.items[trace->processes.items[process].main].creator;
    return parent && process != own && trace->threads.items[parent].process == own;
}

/* A futex wait that succeeded was woken by a thread, even if its timer got there first. */
static void find_late_waker(const struct objects *objects, struct slice *wait)
{
    const struct object_usage *usage = &objects->usage.items[wait->object];
    if (wait->waker || usage->last_wake < wait->end)
        return;
    wait->ended_by = WAKE_THREAD;
    wait->waker = usage->last_waker;
    wait->flags |= SLICE_INFERRED;
}

void wakers_review(const struct objects *objects, const struct task *task, int64_t result,
                   struct slice *wait)
{
    if (wait->flags & SLICE_UNINTERRUPTIBLE)
        return;
    if (timed_out(&task->call, result)) {
        wait->ended_by = WAKE_TIMER;
        wait->flags |= SLICE_TIMED_OUT;
    } else if (!call_was_interrupted(result)) {
        if (task->call.timed && result == 0)
            find_late_waker(objects, wait);
        return;
    } else if (is_exiting_child(objects->tasks, wait->waker, task)) {
        wait->flags |= SLICE_INFERRED;
        return;
    } else {
        wait->ended_by = WAKE_UNRESOLVED;
    }
    wait->flags &= (uint8_t)~SLICE_INFERRED;
    wait->waker = 0;
    wait->waker_stack = 0;
}
