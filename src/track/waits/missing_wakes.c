#include "track/waits/missing_wakes.h"

#include "track/waits/waiter.h"

/* The clocks of two CPUs differ by microseconds. A later wake-up is meant for the next wait. */
#define CLOCK_SKEW_MAX (200 * MICROSECOND)

/* The futex call that the task is inside, or NULL. */
static struct wake_call *call_of(struct missing_wakes *wakes, const struct task *task)
{
    const uint64_t number = task->call.name ? task->call.wake_number : 0;
    const bool kept = number && wakes->count - number < WAKE_CALLS_KEPT;
    return kept ? &wakes->calls[(number - 1) % WAKE_CALLS_KEPT] : NULL;
}

void missing_wakes_note_call(struct missing_wakes *wakes, struct task *task, object_id object,
                             nanos time)
{
    const uint32_t most = call_counts_woken(&task->call) ? MAX(task->call.value, 1) : 1;
    wakes->calls[wakes->count++ % WAKE_CALLS_KEPT] =
        (struct wake_call){time, object, task->id, task->waiter->release_stack, most, 0};
    task->call.wake_number = wakes->count;
}

void missing_wakes_note_waking(struct missing_wakes *wakes, const struct task *task)
{
    struct wake_call *call = call_of(wakes, task);
    if (call)
        call->explained++;
}

void missing_wakes_note_return(struct missing_wakes *wakes, const struct task *task, int64_t result)
{
    struct wake_call *call = call_of(wakes, task);
    if (call && call_counts_woken(&task->call))
        call->most = (uint32_t)CLAMP(result, 0, UINT32_MAX);
}

/* The kernel wakes a futex's sleepers in order, so the earliest call that may have woken one more
 * thread than is known is taken to have woken this one. */
static struct wake_call *find_call(struct missing_wakes *wakes, const struct slice *wait)
{
    struct wake_call *found = NULL;
    for (uint64_t age = 1; age <= MIN(wakes->count, WAKE_CALLS_KEPT); age++) {
        struct wake_call *call = &wakes->calls[(wakes->count - age) % WAKE_CALLS_KEPT];
        if (call->time < wait->start)
            break;
        if (call->object == wait->object && call->explained < call->most)
            found = call;
    }
    return found;
}

/* The thread or the child that `task` waits for, if that has exited during the wait. */
static const struct task *find_exited(const struct objects *objects, const struct task *task)
{
    const struct tasks *tasks = objects->tasks;
    thread_id id = 0;
    if (call_is_in(&task->call, CALL_CHILD))
        id = task->last_exited_child;
    else if (call_waits_on_futex(&task->call))
        id = objects_usage(objects, task->open.object)->joined;
    const struct task *other = tasks->all.items[id];
    if (!other || other->last_seen < task->open.start)
        return NULL;
    const struct thread *thread = tasks_thread(tasks, other);
    const bool awaited =
        task->call.family == CALL_CHILD || task->call.value == (uint32_t)thread->tid;
    const bool has_exited = other->exiting || thread->exited;
    return awaited && has_exited ? other : NULL;
}

nanos missing_wakes_infer(struct missing_wakes *wakes, const struct objects *objects,
                          struct task *task, nanos now)
{
    struct slice *wait = &task->open;
    if (wait->flags & SLICE_UNINTERRUPTIBLE)
        return now;
    struct wake_call *call = call_waits_on_futex(&task->call) ? find_call(wakes, wait) : NULL;
    if (call) {
        call->explained++;
        wakers_infer(wait, call->waker, call->stack);
        return call->time;
    }
    const struct task *exited = find_exited(objects, task);
    if (!exited)
        return now;
    wakers_infer(wait, exited->id, 0);
    return exited->last_seen;
}

bool missing_wakes_is_late(const struct task *task, const struct waking *waking)
{
    return task->awaiting_wake && waking->event->time - task->open.start <= CLOCK_SKEW_MAX;
}

void missing_wakes_take_late(struct task *task, const struct waking *waking)
{
    if (!task->held.count || waking->current == task || !waking_is_by_current(waking))
        return;
    struct slice *wait = VEC_LAST(&task->held);
    if (wait->state == STATE_WAITING && wait->ended_by == WAKE_UNKNOWN)
        wakers_infer(wait, waking->current->id, waking->event->stack);
}
