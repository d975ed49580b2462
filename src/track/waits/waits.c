/* A wait's slice is held back until its call returns, because the result says whether it timed out
 * or was interrupted:
 *
 *     call      switch-out      waking      switch-in      return
 *       |  running  |   waiting    |   woken    |   running   |
 *                                  '---- awaiting_return -----'
 */
#include "track/waits/waits.h"

#include "base/invariant.h"
#include "track/waits/futexes.h"
#include "track/waits/kernel_waits.h"
#include "track/waits/managed.h"
#include "track/waits/schedulers.h"
#include "track/waits/wait_objects.h"
#include "track/waits/waiter.h"

void waits_init(struct waits *waits, const struct thread_tracks *tracks, struct objects *objects,
                struct sockets *sockets)
{
    *waits = (struct waits){
        .tracks = tracks, .objects = objects, .sockets = sockets, .retries = {tracks, objects}};
}

void waits_add_task(struct task *task)
{
    task->waiter = mem_alloc(1, sizeof *task->waiter);
}

static void stop_awaiting_return(struct waits *waits, struct task *task)
{
    task->awaiting_return = 0;
    thread_track_send_held(waits->tracks, task);
}

void waits_abandon(struct waits *waits, struct task *task)
{
    task->call.name = 0;
    task->waiter->contended_lock = 0;
    task->waiter->woken_early = false;
    task->awaiting_reason = task->awaiting_wake = false;
    retries_end(&waits->retries, task);
    stop_awaiting_return(waits, task);
    INVARIANT(!task->held.count);
}

void waits_on_release(struct waits *waits, struct task *task, uint64_t address, nanos time)
{
    const struct open_call wake = {.first = address, .futex_op = FUTEX_WAKE_PRIVATE};
    const object_id object = futexes_note_wake(waits->objects, task, &wake, time);
    if (object)
        retries_note_wake(&waits->retries, task, object, time);
}

static void on_futex_wake(struct waits *waits, struct task *task, nanos time)
{
    const object_id object = futexes_note_wake(waits->objects, task, &task->call, time);
    if (!object)
        return;
    missing_wakes_note_call(&waits->missing_wakes, task, object, time);
    retries_note_wake(&waits->retries, task, object, time);
}

void waits_on_call(struct waits *waits, struct task *task, const struct event *event)
{
    struct waiter *waiter = task->waiter;
    stop_awaiting_return(waits, task);
    waiter->woken_early = false;
    task->made_calls = true;
    waiter->call_is_only_named = event->call.lacks_arguments;
    waiter->contended_lock = 0;
    task->call = (struct open_call){.name = event->call.name,
                                    .family = event->call.family,
                                    .action = event->call.action,
                                    .other = event->call.other,
                                    .has_arguments = !event->call.lacks_arguments,
                                    .timed = event->call.timed,
                                    .futex_op = event->call.futex_op,
                                    .value = event->call.value,
                                    .first = event->call.first};
    if (task->call.family == CALL_CLOSE && trace_saw(waits->objects->trace, CAPABILITY_DESCRIPTORS))
        objects_describe(waits->objects, task, (int32_t)task->call.first, 0, OBJECT_SYSCALL);
    if (task->call.family != CALL_FUTEX) {
        waiter->release_stack = 0;
        retries_end(&waits->retries, task);
    } else if (call_wakes_futex(&task->call)) {
        on_futex_wake(waits, task, event->time);
    }
}

void waits_on_late_call(struct waits *waits, struct task *task, const struct event *event)
{
    const struct waiter before = *task->waiter;
    waits_on_call(waits, task, event);
    task->waiter->woken_early = before.woken_early;
    task->waiter->contended_lock = before.contended_lock;
}

void waits_on_return(struct waits *waits, struct task *task, const struct event *event)
{
    waits->returns_traced = true;
    task->waiter->release_stack = 0;
    missing_wakes_note_return(&waits->missing_wakes, task, event->call.result);
    if (event->call.result == 0 && call_counts_woken(&task->call))
        tasks_thread(waits->objects->tasks, task)->empty_wakes++;
    const bool ends_held_wait = task->awaiting_return && task->call.name == event->call.name;
    if (ends_held_wait && !task->waiter->intent.relocking) {
        INVARIANT(task->awaiting_return <= task->held.count);
        struct slice *wait = &task->held.items[task->awaiting_return - 1];
        wakers_review(waits->objects, task, event->call.result, wait);
        thread_track_update_woken(task, wait);
        retries_note_return(&waits->retries, task, wait);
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

/* What the futex call that an intent stands for would expect. */
static uint32_t invent_expected_value(struct waits *waits, const struct sync *sync)
{
    if (sync->kind == OBJECT_FUTEX)
        return (uint32_t)sync->partner;
    if (sync->kind == OBJECT_MUTEX)
        return MUTEX_CONTENDED;
    /* Each other wait expects a new value, and one that is no tid. */
    return ++waits->intents | 1U << 31;
}

void waits_on_intent(struct waits *waits, struct task *task, const struct event *event)
{
    const struct sync *sync = &event->sync;
    task->waiter->intent =
        (struct intent){.open = true, .since = event->time, .stack = event->stack, .sync = *sync};
    waits->returns_traced = true;
    if (!sync->size)
        return;
    if (!waits->futex_name)
        waits->futex_name = names_intern(&waits->objects->trace->names, "futex");
    waits_on_call(waits, task,
                  &(struct event){.call = {.first = sync->address,
                                           .value = invent_expected_value(waits, sync),
                                           .name = waits->futex_name,
                                           .futex_op = FUTEX_WAIT_PRIVATE,
                                           .timed = sync->timed,
                                           .family = CALL_FUTEX}});
    task->call.presumed = true;
}

void waits_on_intent_end(struct waits *waits, struct task *task, int64_t result)
{
    if (task->waiter->intent.sync.size && task->call.name)
        waits_on_return(waits, task,
                        &(struct event){.call = {.result = result, .name = task->call.name}});
    task->waiter->intent = (struct intent){0};
}

void waits_before_sleep(struct task *task)
{
    struct intent *intent = &task->waiter->intent;
    /* A second sleep inside one wait for a condition is for its mutex. Without root, nothing else
     * shows that in xz, zstd and git. */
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

/* A call that waited before and never returned is stale, if no call ever returns, or if a
 * recording stopped tracing futexes meanwhile. */
static bool is_call_stale(const struct waits *waits, const struct task *task)
{
    if (!task->awaiting_return)
        return false;
    const bool is_bare_futex = task->call.family == CALL_FUTEX && !task->waiter->intent.open;
    const bool may_be_untraced = waits->futex_name && is_bare_futex;
    return !waits->returns_traced || may_be_untraced;
}

void waits_begin(struct waits *waits, struct task *task, enum leaving leaving, stack_id stack,
                 struct stack_hint stack_hint, nanos time)
{
    struct waiter *waiter = task->waiter;
    const bool call_is_traced =
        task->call.name && (task->call.has_arguments || waiter->call_is_only_named);
    if (!call_is_traced || is_call_stale(waits, task))
        task->call = (struct open_call){.name = stack_hint.call, .family = stack_hint.family};
    stop_awaiting_return(waits, task);

    thread_track_change(waits->tracks, task, STATE_WAITING, time);
    task->open.stack = stack;
    task->open.flags = leaving == LEAVING_UNINTERRUPTIBLE ? SLICE_UNINTERRUPTIBLE : 0;
    waiter->holder = waiter->intent.open ? waiter->intent.sync.holder : 0;
    waiter->holder_seen = waiter->intent.since;
    managed_note_holder(task);
    wait_objects_choose(waits->objects, task, leaving, stack_hint);
    polled_locks_claim_wait(waits->objects, task);
    sockets_on_sleep(waits->sockets, task);
    if (call_waits_on_futex(&task->call) && leaving == LEAVING_ASLEEP)
        retries_link(&waits->retries, task);
    else
        retries_end(&waits->retries, task);
}

/* A release since the holder was seen may have passed the lock to another. */
static void note_holder(const struct waits *waits, struct task *task)
{
    const struct waiter *waiter = task->waiter;
    if (!waiter->holder ||
        objects_usage(waits->objects, task->open.object)->last_wake >= waiter->holder_seen)
        return;
    const struct task *holder = tasks_find_last(waits->objects->tasks, waiter->holder);
    task->open.holder = holder ? holder->id : 0;
}

void waits_end(struct waits *waits, struct task *task, const struct waking *waking, nanos time)
{
    INVARIANT(task_is(task, STATE_WAITING) && time >= task->open.start);
    if (waking)
        wakers_judge(waits->objects, waking, task);
    note_holder(waits, task);
    kernel_waits_finish(waits->objects, task);
    sockets_on_wake(waits->sockets, task, waking ? waking->event : NULL, time);
    schedulers_finish_wait(waits->objects, task);
    managed_finish_wait(waits->objects, task, time);
    retries_note_end(task, time);
    if (!task->call.has_arguments)
        task->call.name = 0;
    if (task->call.name && time > task->open.start)
        task->awaiting_return = task->held.count + 1;
    thread_track_wake(waits->tracks, task, time);
}

void waits_leave_unfinished(struct waits *waits, struct task *task)
{
    INVARIANT(task_is(task, STATE_WAITING));
    task->open.ended_by = WAKE_UNFINISHED;
    note_holder(waits, task);
    schedulers_finish_wait(waits->objects, task);
    kernel_waits_finish(waits->objects, task);
}
