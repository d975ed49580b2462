#include "track/waits/waits.h"

#include <linux/futex.h>

#include "track/waits/kernel_waits.h"
#include "track/waits/managed.h"
#include "track/waits/schedulers.h"

#include "base/invariant.h"

/* The most running time between two parts of one wait. A thread that got a contended lock shows
 * it by waking the next waiter, so a lock's limit can be generous; other futexes give no sign. */
#define LOCK_RETRY_MAX MILLISECOND
#define OTHER_RETRY_MAX (150 * MICROSECOND)

static struct object_usage *usage_of(const struct waits *waits, object_id object)
{
    return &waits->objects->usage.items[object];
}

static void copy_ending(struct slice *woken, const struct slice *wait)
{
    woken->object = wait->object;
    woken->call = wait->call;
    woken->waker = wait->waker;
    woken->ended_by = wait->ended_by;
    woken->flags = wait->flags & (SLICE_INFERRED | SLICE_TIMED_OUT);
}

static void update_woken(struct task *task, struct slice *wait)
{
    if (wait < VEC_LAST(&task->held) && wait[1].state == STATE_WOKEN)
        copy_ending(&wait[1], wait);
}

/* The parts that timed out were really waiting for whoever wakes the object. */
static void give_waker(struct task *task, thread_id waker)
{
    VEC_EACH (wait, &task->held) {
        if (wait->state == STATE_WAITING && wait->object == task->other_retry.object &&
            wait->ended_by == WAKE_TIMER) {
            wait->ended_by = WAKE_THREAD;
            wait->waker = waker;
            wait->flags |= SLICE_INFERRED;
            update_woken(task, wait);
        }
    }
}

static void stop_awaiting_waker(struct waits *waits, struct task *task)
{
    struct task **link = &usage_of(waits, task->other_retry.object)->awaiting;
    while (*link != task)
        link = &(*link)->next_awaiting;
    *link = task->next_awaiting;
    task->awaiting_waker = false;
    thread_track_send_held(waits->tracks, task);
}

static void end_other_retry(struct waits *waits, struct task *task)
{
    const struct retry *retry = &task->other_retry;
    if (task->awaiting_waker) {
        const struct object_usage *usage = usage_of(waits, retry->object);
        if (retry->parts > 1 && usage->last_wake > retry->since && usage->last_waker != task->id)
            give_waker(task, usage->last_waker);
        stop_awaiting_waker(waits, task);
    }
    task->other_retry.object = 0;
}

static void end_retries(struct waits *waits, struct task *task)
{
    task->lock_retry.object = 0;
    end_other_retry(waits, task);
}

static void stop_awaiting_return(struct waits *waits, struct task *task)
{
    task->awaiting_return = 0;
    thread_track_send_held(waits->tracks, task);
}

void waits_abandon(struct waits *waits, struct task *task)
{
    task->call.name = 0;
    task->contended_lock = 0;
    task->awaiting_reason = task->awaiting_wake = false;
    end_retries(waits, task);
    stop_awaiting_return(waits, task);
}

static void on_futex_wake(struct waits *waits, struct task *task, object_id object, nanos time)
{
    if (object == task->lock_retry.object)
        task->lock_retry.object = 0;
    if (object == task->other_retry.object || !objects_is_lock(waits->objects, object))
        end_other_retry(waits, task);
    for (struct task *waiter; (waiter = usage_of(waits, object)->awaiting);) {
        const nanos ran =
            thread_track_running_time(waits->tracks, waiter, time) - waiter->other_retry.running;
        if (ran > OTHER_RETRY_MAX) {
            stop_awaiting_waker(waits, waiter);
            waiter->other_retry.object = 0;
        } else {
            give_waker(waiter, task->id);
            stop_awaiting_waker(waits, waiter);
        }
    }
}

void waits_on_release(struct waits *waits, struct task *task, uint64_t address, nanos time)
{
    const struct open_call call = task->call;
    task->call = (struct open_call){.first = address, .futex_op = FUTEX_WAKE_PRIVATE};
    const object_id object = objects_note_wake(waits->objects, task, time);
    if (object)
        on_futex_wake(waits, task, object, time);
    task->call = call;
}

void waits_on_call(struct waits *waits, struct task *task, const struct event *event)
{
    stop_awaiting_return(waits, task);
    task->woken_early = false;
    task->made_calls = true;
    task->contended_lock = 0;
    if (event->call.family != CALL_FUTEX)
        task->release_stack = 0;
    task->call = (struct open_call){.name = event->call.name,
                                    .family = event->call.family,
                                    .action = event->call.action,
                                    .other = event->call.other,
                                    .has_arguments = true,
                                    .timed = event->call.timed,
                                    .futex_op = event->call.futex_op,
                                    .value = event->call.value,
                                    .first = event->call.first};
    if (task->call.family == CALL_CLOSE && waits->objects->trace->counters[COUNTER_CAPTURE_LEVEL])
        objects_describe(waits->objects, task, (int32_t)task->call.first, 0, OBJECT_SYSCALL);
    if (task->call.family != CALL_FUTEX)
        end_retries(waits, task);
    const object_id woken =
        call_wakes_futex(&task->call) ? objects_note_wake(waits->objects, task, event->time) : 0;
    if (woken) {
        missing_wakes_note_call(&waits->missing_wakes, task, woken, event->time);
        on_futex_wake(waits, task, woken, event->time);
    }
}

static void await_waker(struct waits *waits, struct task *task)
{
    if (task->awaiting_waker)
        return;
    struct object_usage *usage = usage_of(waits, task->other_retry.object);
    task->awaiting_waker = true;
    task->next_awaiting = usage->awaiting;
    usage->awaiting = task;
}

void waits_on_return(struct waits *waits, struct task *task, const struct event *event)
{
    waits->returns_traced = true;
    task->release_stack = 0;
    missing_wakes_note_return(&waits->missing_wakes, task, event->call.result);
    tasks_thread(waits->objects->tasks, task)->empty_wakes +=
        event->call.result == 0 && call_counts_woken(&task->call);
    if (task->awaiting_return && task->call.name == event->call.name && !task->intent.relocking) {
        struct slice *wait = &task->held.items[task->awaiting_return - 1];
        wakers_review(waits->objects, task, event->call.result, wait);
        update_woken(task, wait);
        if (wait->object == task->other_retry.object && wait->flags & SLICE_TIMED_OUT) {
            task->other_retry.timed_out = true;
            await_waker(waits, task);
        }
    }
    task->call.name = 0;
    stop_awaiting_return(waits, task);
}

void waits_on_untraced(const struct waits *waits, name_id call)
{
    VEC_EACH (task, &waits->objects->tasks->all)
        if (*task && (*task)->call.name == call)
            (*task)->call.has_arguments = false;
}

void waits_on_intent(struct waits *waits, struct task *task, const struct event *event)
{
    const struct sync *sync = &event->sync;
    task->intent =
        (struct intent){.open = true, .since = event->time, .stack = event->stack, .sync = *sync};
    waits->returns_traced = true;
    if (!sync->size)
        return;
    if (!waits->futex_name)
        waits->futex_name = names_intern(&waits->objects->trace->names, "futex");
    /* Apart from a mutex, each wait expects a new value, and one that is no tid. */
    const uint32_t value = sync->kind == OBJECT_FUTEX   ? (uint32_t)sync->partner
                           : sync->kind == OBJECT_MUTEX ? 2
                                                        : ++waits->intents | 1U << 31;
    waits_on_call(waits, task,
                  &(struct event){.call = {.first = sync->address,
                                           .value = value,
                                           .name = waits->futex_name,
                                           .futex_op = FUTEX_WAIT_PRIVATE,
                                           .timed = sync->timed,
                                           .family = CALL_FUTEX}});
    task->call.presumed = true;
}

void waits_on_intent_end(struct waits *waits, struct task *task, int64_t result)
{
    if (task->intent.sync.size && task->call.name)
        waits_on_return(waits, task,
                        &(struct event){.call = {.result = result, .name = task->call.name}});
    task->intent = (struct intent){0};
}

void waits_before_sleep(struct task *task)
{
    struct intent *intent = &task->intent;
    /* A second sleep inside one wait for a condition is for its mutex. */
    if (task->call.presumed && intent->slept && intent->sync.kind == OBJECT_CONDITION) {
        intent->relocking = true;
        intent->since = task->open.start;
        intent->sync =
            (struct sync){.address = intent->sync.partner, .size = 1, .kind = OBJECT_MUTEX};
        task->call.first = intent->sync.address;
        task->call.timed = false;
    }
    intent->slept = intent->open;
}

static bool continues_other_retry(const struct waits *waits, const struct task *task, nanos ran)
{
    const struct retry *retry = &task->other_retry;
    if (retry->object != task->open.object || ran > OTHER_RETRY_MAX)
        return false;
    /* A consumer with tiny tasks also goes straight back, but has not lost a race. Nor has a
     * thread at a barrier, which expects a new value each round. */
    return retry->timed_out || (usage_of(waits, retry->object)->turns > 0 &&
                                (task->call.timed || task->call.value == retry->value));
}

static void link_retry(struct waits *waits, struct task *task)
{
    struct slice *wait = &task->open;
    const nanos running = thread_track_running_time(waits->tracks, task, wait->start);
    const bool lock = objects_is_lock(waits->objects, wait->object) && !task->call.timed;
    struct retry *retry = lock ? &task->lock_retry : &task->other_retry;
    /* A runtime may spin for long between the parts of what it says is one wait. */
    const nanos ran = task->managed.slept ? 0 : running - retry->running;
    if (retry->waited && (lock ? retry->object == wait->object && ran <= LOCK_RETRY_MAX
                               : continues_other_retry(waits, task, ran))) {
        wait->since = retry->since;
        wait->flags |= SLICE_RETRY;
    } else if (!lock) {
        end_retries(waits, task);
    }
    *retry = (struct retry){.object = wait->object,
                            .value = task->call.value,
                            .parts = wait->flags & SLICE_RETRY ? retry->parts + 1 : 1,
                            .waited = wait->flags & SLICE_RETRY,
                            .since = wait->since,
                            .running = running};
}

void waits_begin(struct waits *waits, struct task *task, enum leaving leaving, stack_id stack,
                 struct stack_hint stack_hint, nanos time)
{
    /* A call that waited before and never returned is stale, if no call ever returns, or if a
     * recording stopped tracing futexes meanwhile. */
    const bool may_not_return =
        !waits->returns_traced ||
        (waits->futex_name && task->call.family == CALL_FUTEX && !task->intent.open);
    if ((task->awaiting_return && may_not_return) || !task->call.has_arguments)
        task->call.name = 0;
    if (!task->call.name)
        task->call = (struct open_call){.name = stack_hint.call, .family = stack_hint.family};
    stop_awaiting_return(waits, task);

    thread_track_change(waits->tracks, task, STATE_WAITING, time);
    task->open.stack = stack;
    task->holder = task->intent.open ? task->intent.sync.holder : 0;
    task->holder_seen = task->intent.since;
    managed_note_holder(task);
    task->open.flags = leaving == LEAVING_UNINTERRUPTIBLE ? SLICE_UNINTERRUPTIBLE : 0;
    objects_begin_wait(waits->objects, task, leaving, stack_hint, &task->open);
    sockets_on_sleep(waits->sockets, task);
    if (call_waits_on_futex(&task->call) && leaving == LEAVING_ASLEEP)
        link_retry(waits, task);
    else
        end_retries(waits, task);
}

/* A release since the holder was seen may have passed the lock to another. */
static void note_holder(const struct waits *waits, struct task *task)
{
    if (!task->holder || usage_of(waits, task->open.object)->last_wake >= task->holder_seen)
        return;
    const struct task *holder = tasks_find_last(waits->objects->tasks, task->holder);
    task->open.holder = holder ? holder->id : 0;
}

void waits_end(struct waits *waits, struct task *task, const struct waking *waking, nanos time)
{
    INVARIANT(task->open.state == STATE_WAITING);
    if (waking)
        wakers_judge(waits->objects, waking, task);
    note_holder(waits, task);
    kernel_waits_finish(waits->objects, task);
    sockets_on_wake(waits->sockets, task, waking ? waking->event : NULL, time);
    schedulers_finish_wait(waits->objects, task);
    managed_finish_wait(waits->objects, task, time);
    const struct slice wait = task->open;
    task->lock_retry.waited |= task->lock_retry.object == wait.object && time > wait.start;
    task->other_retry.waited |= task->other_retry.object == wait.object && time > wait.start;
    if (!task->call.has_arguments)
        task->call.name = 0;
    if (task->call.name && time > wait.start)
        task->awaiting_return = task->held.count + 1;
    thread_track_change(waits->tracks, task, STATE_WOKEN, time);
    copy_ending(&task->open, &wait);
}

void waits_leave_unfinished(struct waits *waits, struct task *task)
{
    task->open.ended_by = WAKE_UNFINISHED;
    note_holder(waits, task);
    schedulers_finish_wait(waits->objects, task);
    kernel_waits_finish(waits->objects, task);
}
