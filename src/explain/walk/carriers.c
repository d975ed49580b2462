/* A task's source says only that it is on a thread. The thread's own events say whether it had a
 * CPU then, or was blocked in a system call:
 *
 *     the task      |................... runs ...................|
 *     its carrier   |- runs -|- preempted -|- runs -|--- fsync ---|
 *     the steps     '------- the task's ------------'- the thread's -' */
#include "explain/walk/carriers.h"

#include "explain/sites/sites.h"

/* The thread is back in its scheduler, with no task to run. */
static bool is_idle(const struct analysis *analysis, const struct slice *slice)
{
    if (slice->state != STATE_WAITING)
        return false;
    const enum reason_kind reason = sites_reason(analysis, slice).kind;
    return REASON_KINDS[reason].for_work ||
           trace_object(analysis->trace, slice->object)->kind == OBJECT_POLL;
}

static struct carried look_at_carrier(const struct analysis *analysis, nanos time,
                                      struct slice *slice)
{
    const bool is_ready = slice->state != STATE_RUNNING;
    struct slice own;
    if (!slice->thread ||
        !store_slice_at(analysis->store, track_of_thread(slice->thread), time - 1, &own)) {
        slice->state = is_ready ? STATE_PREEMPTED : STATE_RUNNING;
        /* As a process exits, a task seems to outlast its carrier, which still tells the rest. */
        const nanos gone = slice->thread ? trace_thread(analysis->trace, slice->thread)->end : 0;
        if (slice->start < gone && gone < time)
            slice->start = slice->since = gone;
        return (struct carried){0};
    }
    const nanos since = MAX(slice->start, own.start);
    if (state_wants_cpu(own.state)) {
        *slice = own;
        slice->object = 0;
    } else if (is_idle(analysis, &own)) {
        /* It ran on another thread, or else the polls have dated its state a little wrongly. */
        slice->state = is_ready ? STATE_WOKEN : STATE_RUNNING;
    } else if (own.state == STATE_WAITING || (is_ready && own.state == STATE_RUNNING)) {
        return (struct carried){slice->thread, since, is_ready};
    } else if (is_ready) {
        slice->state = STATE_PREEMPTED;
    }
    slice->start = slice->since = since;
    return (struct carried){0};
}

/* An event loop's thread is all that its main task can be waiting for. */
static bool leaves_it_to_loop(const struct analysis *analysis, thread_id task,
                              const struct slice *wait)
{
    const bool has_no_ending = !wait->waker && !wait->holder && !wait->reason &&
                               wait->ended_by != WAKE_TIMER && wait->ended_by != WAKE_UNFINISHED;
    return trace_thread(analysis->trace, task)->kind == THREAD_TASK && has_no_ending &&
           !object_is_lock(trace_object(analysis->trace, wait->object));
}

struct carried carriers_look(const struct analysis *analysis, thread_id task, bool is_of_run,
                             nanos time, struct slice *slice)
{
    const struct trace *trace = analysis->trace;
    const struct process *process = trace_process(trace, trace_thread(trace, task)->process);
    if (state_is_active(slice->state))
        return look_at_carrier(analysis, time, slice);
    const bool says_nothing =
        slice->state == STATE_UNKNOWN || leaves_it_to_loop(analysis, task, slice);
    if (is_of_run && process->main_task == task && says_nothing)
        return (struct carried){process->main, .since = slice->start};
    return (struct carried){0};
}

thread_id carriers_main_task(const struct analysis *analysis, thread_id thread, nanos time,
                             struct slice *slice)
{
    const struct trace *trace = analysis->trace;
    const struct process *process = trace_process(trace, trace_thread(trace, thread)->process);
    const struct thread *task = trace_thread(trace, process->main_task);
    /* Go's threads have nothing to do but carry goroutines. */
    const bool stands_for_it = process->main == thread || task->kind == THREAD_GOROUTINE;
    if (!process->main_task || !stands_for_it || time <= task->start)
        return 0;
    if (time <= task->end)
        return process->main_task;
    slice->start = MAX(slice->start, task->end);
    slice->since = MAX(slice->since, task->end);
    return 0;
}
