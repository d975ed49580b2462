#include "track/waits/sleeps.h"

#include "base/invariant.h"
#include "track/waits/futexes.h"
#include "track/waits/wait_objects.h"
#include "track/waits/waiter.h"

/* A wake-up that races with a switch-out comes this shortly before it. An earlier one found the
 * thread awake after all, and says nothing of its next wait. xz, git and PHP-FPM all have such
 * races. */
#define WAKE_RACE_MAX MILLISECOND

/* The kernel logs a stack for a switch during that switch. */
#define NEXT_STACK_AGE_MAX (100 * MICROSECOND)

void sleeps_init(struct sleeps *sleeps, struct waits *waits, struct stack_hints *stack_hints)
{
    *sleeps = (struct sleeps){.waits = waits,
                              .stack_hints = stack_hints,
                              .managed = {.objects = waits->objects, .stack_hints = stack_hints},
                              .releases = {.waits = waits}};
}

void sleeps_free(struct sleeps *sleeps)
{
    managed_free(&sleeps->managed);
    releases_free(&sleeps->releases);
}

static struct trace *trace_of(const struct sleeps *sleeps)
{
    return sleeps->waits->objects->trace;
}

static struct stack_hint hint_of(const struct sleeps *sleeps, stack_id stack)
{
    return stack_hints_of(sleeps->stack_hints, trace_of(sleeps), stack);
}

void sleeps_on_switch_in(struct task *task)
{
    task->waiter->woken_early = false;
}

void sleeps_on_switch_out(struct sleeps *sleeps, struct task *task)
{
    task->awaiting_wake = false;
    thread_track_send_held(sleeps->waits->tracks, task);
}

void sleeps_begin(struct sleeps *sleeps, struct task *task, enum leaving leaving, stack_id stack,
                  nanos now)
{
    struct waiter *waiter = task->waiter;
    if (!stack && now - waiter->next_stack_at <= NEXT_STACK_AGE_MAX)
        stack = waiter->next_stack;
    waiter->next_stack = 0;
    struct stack_hint stack_hint = hint_of(sleeps, stack);
    if (waiter->intent.open && waiter->intent.stack) {
        stack = stacks_graft_kernel(&trace_of(sleeps)->stacks, waiter->intent.stack, stack);
        stack_hint.site = hint_of(sleeps, stack).site;
    }
    if (now - waiter->woken_early_at > WAKE_RACE_MAX)
        waiter->woken_early = false;
    if (leaving == LEAVING_ASLEEP) {
        waits_before_sleep(task);
        stack = managed_before_wait(&sleeps->managed, task, stack, &stack_hint);
    }
    releases_before_sleep(&sleeps->releases, task);
    waits_begin(sleeps->waits, task, leaving, stack, stack_hint, now);
}

/* sched_wakeup may be logged on the target's CPU, by whatever the waker's message interrupted. */
static bool may_hide_waker(const struct waking *waking)
{
    if (waking->event->kind == EVENT_WAKING)
        return false;
    if (context_is_interrupt(waking->context))
        return waking->source == WAKE_UNKNOWN || waking->source == WAKE_INTERRUPT;
    return !waking_is_by_current(waking);
}

static void note_waking(struct sleeps *sleeps, const struct waking *waking)
{
    if (waking->current && !context_is_interrupt(waking->context))
        missing_wakes_note_waking(&sleeps->waits->missing_wakes, waking->current);
}

bool sleeps_end_by(struct sleeps *sleeps, struct task *task, const struct waking *waking)
{
    struct waits *waits = sleeps->waits;
    INVARIANT(task_is(task, STATE_WAITING));
    const bool completes_early_waking =
        task->waiter->woken_early && waking->event->kind == EVENT_WAKEUP;
    if (completes_early_waking) {
        thread_track_correct(task, STATE_WOKEN);
        return false;
    }
    const bool hidden = may_hide_waker(waking);
    nanos end = waking->event->time;
    if (hidden)
        end = missing_wakes_infer(&waits->missing_wakes, waits->objects, task, end);
    else
        note_waking(sleeps, waking);
    waits_end(waits, task, task->open.waker ? NULL : waking, end);
    return hidden && task->open.ended_by == WAKE_UNKNOWN;
}

void sleeps_end_unseen(struct sleeps *sleeps, struct task *task, nanos now)
{
    INVARIANT(task_is(task, STATE_WAITING));
    if (task->waiter->woken_early)
        thread_track_correct(task, STATE_WOKEN);
    else
        releases_end_wait(&sleeps->releases, task, now);
}

void sleeps_wake_running(struct sleeps *sleeps, struct task *task, const struct waking *waking)
{
    INVARIANT(task_is(task, STATE_RUNNING));
    if (missing_wakes_is_late(task, waking)) {
        missing_wakes_take_late(task, waking);
        task->awaiting_wake = false;
        thread_track_send_held(sleeps->waits->tracks, task);
    } else if (waking->event->kind == EVENT_WAKING) {
        task->waiter->woken_early = true;
        task->waiter->woken_early_at = waking->event->time;
        note_waking(sleeps, waking);
    }
}

/* A thread that no event has mentioned has been as it was found since it became known, which
 * for most is when the trace began. */
static void begin_found_wait(struct sleeps *sleeps, struct task *task, const struct event *event)
{
    const int64_t *counters = trace_of(sleeps)->counters;
    const nanos unmentioned_since = MAX(task->last_seen, sleeps->detail_began);
    const nanos since = counters[COUNTER_LOSSES] ? event->time : unmentioned_since;
    waits_on_call(sleeps->waits, task, event);
    waits_begin(sleeps->waits, task, event->call.leaving, event->stack,
                hint_of(sleeps, event->stack), since);
}

static bool is_unmentioned(const struct sleeps *sleeps, const struct task *task)
{
    if (!task->started)
        return true;
    return task_is(task, STATE_UNKNOWN) && sleeps->detail_began &&
           MAX(task->open.start, task->last_seen) <= sleeps->detail_began;
}

/* The wait's call was not traced, so this is the first that is known of its futex or its file. */
static void name_found_wait(struct sleeps *sleeps, struct task *task, const struct event *event)
{
    const bool is_named = task->call.name && task->call.has_arguments;
    if (!sleeps->lacks_calls || is_named || !event->call.name ||
        event->call.leaving == LEAVING_STOPPED)
        return;
    const bool is_uninterruptible = task->open.flags & SLICE_UNINTERRUPTIBLE;
    const stack_id stack = task->open.stack ? task->open.stack : event->stack;
    waits_on_late_call(sleeps->waits, task, event);
    wait_objects_choose(sleeps->waits->objects, task,
                        is_uninterruptible ? LEAVING_UNINTERRUPTIBLE : event->call.leaving,
                        hint_of(sleeps, stack));
}

/* The thread may have moved on between the reading of /proc and the time of its event. */
static bool was_found_in_another_call(const struct task *task, const struct event *event)
{
    const bool call_is_traced =
        task->call.name && task->call.has_arguments && !task->call.is_inferred;
    return call_is_traced && task->call.first != event->call.first && !task->waiter->intent.open;
}

void sleeps_on_found(struct sleeps *sleeps, struct task *task, const struct event *event)
{
    struct objects *objects = sleeps->waits->objects;
    const bool asleep = event->call.leaving != LEAVING_RUNNABLE;
    const bool is_yet_to_start = !task->started && tasks_was_born_in_trace(objects->tasks, task);
    if (is_yet_to_start || tasks_thread(objects->tasks, task)->exited)
        return;
    if (asleep && is_unmentioned(sleeps, task))
        begin_found_wait(sleeps, task, event);
    thread_track_start_unknown(sleeps->waits->tracks, task, event->time);
    if (!asleep || !task_is(task, STATE_WAITING) || was_found_in_another_call(task, event))
        return;
    name_found_wait(sleeps, task, event);
    if (!managed_add_native(&sleeps->managed, task, event->stack))
        wait_objects_add_late_stack(objects, sleeps->stack_hints, task, event->stack);
    if (event->call.holder) {
        task->waiter->holder = event->call.holder;
        task->waiter->holder_seen = event->time;
    }
}

void sleeps_note_next_stack(struct task *task, stack_id stack, nanos now)
{
    task->waiter->next_stack = stack;
    task->waiter->next_stack_at = now;
}

/* The kernel names the first function outside the scheduler, and says whether the way in was
 * io_schedule. As a stack, that is read by the same rules as any other. */
static stack_id stack_of_blocked(struct trace *trace, const struct event *event)
{
    struct frame frame = {.function = event->blocked.caller, .in_kernel = true};
    if (!frame.function && !event->blocked.for_io)
        return 0;
    frame.caller = frame.function ? stacks_add(&trace->stacks, &frame) : 0;
    frame.function =
        names_intern(&trace->names, event->blocked.for_io ? "io_schedule" : "schedule");
    return stacks_add(&trace->stacks, &frame);
}

void sleeps_on_blocked(struct sleeps *sleeps, struct task *task, const struct event *event)
{
    const stack_id stack = stack_of_blocked(trace_of(sleeps), event);
    if (task_is(task, STATE_RUNNING) && event->tid == event->blocked.tid)
        sleeps_note_next_stack(task, stack, event->time);
    else if (task_is(task, STATE_WAITING) && task->open.flags & SLICE_UNINTERRUPTIBLE)
        wait_objects_add_late_stack(sleeps->waits->objects, sleeps->stack_hints, task, stack);
}

void sleeps_note_site(struct sleeps *sleeps, struct task *task, stack_id site, nanos now)
{
    futexes_note_site(sleeps->waits->objects, task, site, now);
}
