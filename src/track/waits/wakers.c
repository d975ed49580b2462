#include "track/waits/wakers.h"

#include <errno.h>

#include "base/invariant.h"
#include "track/waits/futexes.h"
#include "track/waits/waiter.h"

/* Disks end uninterruptible waits longer than this; the kernel's own locks end shorter ones. */
#define KERNEL_LOCK_WAIT_MAX MILLISECOND

static bool in_call(const struct task *task, enum call_family family)
{
    return call_is_in(&task->call, family);
}

static bool is_uninterruptible(const struct slice *wait)
{
    return wait->flags & SLICE_UNINTERRUPTIBLE;
}

static bool waits_for_io(const struct task *task)
{
    return task->waiter->kernel_wait.reason == REASON_DISK;
}

static bool may_await_socket(const struct task *task)
{
    return !is_uninterruptible(&task->open) && task->call.name &&
           call_may_await_socket(task->call.family);
}

void wakers_infer(struct slice *wait, thread_id waker, stack_id stack)
{
    wait->ended_by = WAKE_THREAD;
    wait->waker = waker;
    wait->waker_stack = stack;
    wait->flags |= SLICE_INFERRED;
}

static stack_id stack_of_waker(const struct waking *waking)
{
    return waking->event->stack ? waking->event->stack : waking->current->waiter->release_stack;
}

static void blame(struct slice *wait, const struct waking *waking)
{
    wait->ended_by = WAKE_THREAD;
    wait->waker = waking->current->id;
    wait->waker_stack = stack_of_waker(waking);
    struct open_call *call = &waking->current->call;
    if (call->name && call->has_arguments && call->has_woken)
        wait->flags |= SLICE_WOKEN_ALONG;
    call->has_woken = true;
}

static void blame_by_inference(struct slice *wait, const struct waking *waking)
{
    wakers_infer(wait, waking->current->id, stack_of_waker(waking));
}

/* For an interrupt that nothing names, which is common under PostgreSQL, MariaDB and memcached. */
static void infer_source(struct slice *wait, enum wake_source source)
{
    wait->ended_by = source;
    wait->flags |= SLICE_INFERRED;
}

static void judge_interrupt(struct objects *objects, const struct waking *waking, struct task *task)
{
    struct slice *wait = &task->open;
    const bool has_other_source = waking->source == WAKE_TIMER || waking->source == WAKE_DISK;
    const bool has_source = waking->source != WAKE_UNKNOWN && waking->source != WAKE_INTERRUPT;
    const bool is_traffic =
        waking->context == CONTEXT_SOFTIRQ && !has_other_source && may_await_socket(task);
    const bool is_from_network = waking->source == WAKE_NETWORK && may_await_socket(task);
    if (is_traffic || is_from_network)
        objects_usage(objects, wait->object)->marks |= MARK_SOCKET;

    /* Any local client needs this, such as those in a Django stack behind nginx. */
    if (is_traffic && waking->is_loopback)
        blame_by_inference(wait, waking);
    else if (has_source)
        wait->ended_by = waking->source;
    else if (in_call(task, CALL_SLEEP))
        wait->ended_by = WAKE_TIMER;
    else if (is_uninterruptible(wait) && (in_call(task, CALL_FILE) || waits_for_io(task)))
        infer_source(wait, WAKE_DISK);
    else if (is_traffic)
        infer_source(wait, WAKE_NETWORK);
    else if (waking->event->kind ==
             EVENT_WAKING) /* sched_wakeup's may carry another CPU's wake-up */
        wait->ended_by = WAKE_INTERRUPT;
}

static bool is_exiting(const struct task *task)
{
    return task->exiting || in_call(task, CALL_EXIT);
}

static void judge_unflagged_futex(const struct object_usage *usage, const struct waking *waking,
                                  struct slice *wait)
{
    const struct task *current = waking->current;
    /* A thread wakes its joiner before sched_process_exit says that it is exiting. */
    const bool ends_join = is_exiting(current) || usage->joined == current->id;

    if (in_call(current, CALL_FUTEX) || ends_join)
        blame(wait, waking);
}

static bool is_for_disk(const struct object_usage *usage, const struct task *task, nanos end)
{
    const struct slice *wait = &task->open;
    if (!is_uninterruptible(wait))
        return false;
    if (waits_for_io(task))
        return true;
    return usage->marks & MARK_DESCRIPTOR || end - wait->start > KERNEL_LOCK_WAIT_MAX;
}

/* With no flags, the current task may be a bystander whom an interrupt happened to land on. */
static void judge_unflagged(struct objects *objects, const struct waking *waking, struct task *task)
{
    struct slice *wait = &task->open;
    const struct task *current = waking->current;
    const struct object_usage *usage = objects_usage(objects, wait->object);
    if (call_waits_on_futex(&task->call)) {
        judge_unflagged_futex(usage, waking, wait);
        return;
    }
    if (is_exiting(current) && in_call(task, CALL_CHILD)) {
        blame(wait, waking);
        return;
    }
    /* A futex call wakes only those that wait on a futex, and a sleep wakes nobody. */
    const bool is_in_unrelated_call = in_call(current, CALL_FUTEX) || in_call(current, CALL_SLEEP);
    const bool is_bystander = is_in_unrelated_call || is_for_disk(usage, task, waking->event->time);
    if (!is_bystander || tasks_thread(objects->tasks, current)->in_kernel)
        blame_by_inference(wait, waking);
    else if (waits_for_io(task))
        infer_source(wait, WAKE_DISK);
    objects->trace->counters[COUNTER_UNFLAGGED_WAKERS]++;
}

static void learn_from_waker(struct objects *objects, struct task *waker, const struct task *task)
{
    if (tasks_thread(objects->tasks, waker)->in_kernel)
        return;
    if (in_call(waker, CALL_FUTEX) && call_waits_on_futex(&task->call)) {
        futexes_note_holder(objects, waker, &task->open);
        if (call_futex_is_private(&task->call))
            tasks_note_same_process(objects->tasks, waker, task);
    } else if (may_await_socket(task)) {
        objects_usage(objects, task->open.object)->marks |=
            in_call(waker, CALL_SEND) ? MARK_SOCKET : MARK_PIPE;
    }
}

void wakers_judge(struct objects *objects, const struct waking *waking, struct task *task)
{
    INVARIANT(task_is(task, STATE_WAITING));
    if (context_is_interrupt(waking->context) || waking->idle) {
        judge_interrupt(objects, waking, task);
    } else if (in_call(task, CALL_SLEEP)) {
        task->open.ended_by = WAKE_TIMER; /* or a signal, which the call's result will show */
    } else if (waking->current && waking->current != task) {
        if (waking->context == CONTEXT_TASK)
            blame(&task->open, waking);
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
    /* Where wakers are not seen, one that is a child was inferred from its exit. */
    const bool may_be_exiting = !trace_saw(trace, CAPABILITY_WAKERS) && trace_is_recording(trace);
    if (!waker || !(may_be_exiting || tasks->all.items[waker]->exiting) ||
        task->call.family == CALL_FUTEX)
        return false;
    const process_id own = tasks_thread(tasks, task)->process;
    const process_id process = trace_thread(trace, waker)->process;
    const thread_id parent = trace_thread(trace, trace_process(trace, process)->main)->creator;
    return parent && process != own && trace_thread(trace, parent)->process == own;
}

/* A futex wait that succeeded was woken by a thread, even if its timer got there first. That
 * happens in CPython, the JVM and Go. */
static void find_late_waker(const struct objects *objects, struct slice *wait)
{
    const struct object_usage *usage = objects_usage(objects, wait->object);
    if (!wait->waker && usage->last_wake >= wait->end)
        wakers_infer(wait, usage->last_waker, wait->waker_stack);
}

static void end_without_waker(struct slice *wait, enum wake_source source)
{
    wait->ended_by = source;
    wait->flags &= (uint8_t)~SLICE_INFERRED;
    wait->waker = 0;
    wait->waker_stack = 0;
}

void wakers_review(struct objects *objects, const struct task *task, int64_t result,
                   struct slice *wait)
{
    INVARIANT(wait->state == STATE_WAITING);
    if (is_uninterruptible(wait))
        return;
    if (timed_out(&task->call, result)) {
        end_without_waker(wait, WAKE_TIMER);
        wait->flags |= SLICE_TIMED_OUT;
    } else if (!call_was_interrupted(result)) {
        if (task->call.timed && result == 0)
            find_late_waker(objects, wait);
    } else if (is_exiting_child(objects->tasks, wait->waker, task)) {
        wait->flags |= SLICE_INFERRED;
        /* A shell's `wait` is as much a wait for a child as wait4 is. */
        if (task->call.family == CALL_SIGNAL)
            wait->object = objects_common(objects, OBJECT_CHILD, 0);
    } else {
        end_without_waker(wait, WAKE_UNRESOLVED);
    }
}
