#include "track/sched/wakeups.h"

#include "track/sched/running.h"

static struct waking describe_waking(struct tracker *tracker, const struct event *event,
                                     struct task *current)
{
    static const struct cpu NO_CPU;
    const struct cpu *cpu = event->cpu < CPU_LIMIT ? &tracker->cpus.all[event->cpu] : &NO_CPU;
    const struct stack_hint stack_hint =
        stack_hints_of(&tracker->stack_hints, tracker->trace, event->stack);
    struct waking waking = {.event = event,
                            .current = current,
                            .idle = !current && (event->tid == TID_IDLE || cpu->known),
                            .context = event->context};
    if (waking.context == CONTEXT_UNKNOWN)
        waking.context = cpu->hard_irq   ? CONTEXT_HARDIRQ
                         : cpu->soft_irq ? CONTEXT_SOFTIRQ
                                         : stack_hint.context;
    waking.source = waking.context == CONTEXT_SOFTIRQ ? cpu->soft_irq : cpu->hard_irq;
    if (stack_hint.source)
        waking.source = stack_hint.source;
    return waking;
}

/* sched_wakeup may be logged on the target's CPU, by whatever the waker's message interrupted. */
static bool may_hide_waker(const struct waking *waking)
{
    if (waking->event->kind == EVENT_WAKING)
        return false;
    if (waking->context > CONTEXT_TASK)
        return waking->source == WAKE_UNKNOWN || waking->source == WAKE_INTERRUPT;
    return !waking->current || (!waking->context && !call_wakes_futex(&waking->current->call));
}

static void end_wait(struct tracker *tracker, struct task *task, const struct waking *waking)
{
    struct waits *waits = &tracker->waits;
    const bool hidden = may_hide_waker(waking);
    const nanos end =
        hidden ? missing_wakes_infer(&waits->missing_wakes, &tracker->objects, task, tracker->now)
               : tracker->now;
    if (!hidden && waking->current && waking->context <= CONTEXT_TASK)
        missing_wakes_note_waking(&waits->missing_wakes, waking->current);
    waits_end(waits, task, task->open.waker ? NULL : waking, end);
    if (hidden && !tracker->traces_waking && task->open.ended_by == WAKE_UNKNOWN)
        tracker->trace->counters[COUNTER_HIDDEN_WAKERS]++;
}

/* The wake-up is for the wait that the task has just left, or for one that it is about to begin. */
static void wake_running(struct tracker *tracker, struct task *task, const struct waking *waking)
{
    if (missing_wakes_take_late(task, waking)) {
        task->awaiting_wake = false;
        thread_track_send_held(&tracker->tracks, task);
    } else if (waking->event->kind == EVENT_WAKING) {
        task->woken_early = true;
        task->woken_early_at = tracker->now;
        if (waking->current && waking->context <= CONTEXT_TASK)
            missing_wakes_note_waking(&tracker->waits.missing_wakes, waking->current);
    }
}

void wakeups_on_wake(struct tracker *tracker, const struct event *event, struct task *current)
{
    tracker->trace->counters[COUNTER_WAKEUPS]++;
    struct task *task = running_mention(tracker, event->task.ref.tid, event->task.ref.name);
    if (!task)
        return;
    /* sched_wakeup mostly repeats a sched_waking, and counts only where there was none. */
    const bool is_waking = event->kind == EVENT_WAKING;
    tracker->traces_waking |= is_waking;
    const enum state state = task->started ? task->open.state : STATE_UNKNOWN;
    if (state == STATE_WAITING && task->woken_early && !is_waking) {
        thread_track_correct(task, STATE_WOKEN);
    } else if (state == STATE_WAITING || state == STATE_RUNNING) {
        const struct waking waking = describe_waking(tracker, event, current);
        (state == STATE_WAITING ? end_wait : wake_running)(tracker, task, &waking);
    } else if (state == STATE_UNKNOWN || (state == STATE_WOKEN && is_waking)) {
        const bool started = task->started;
        if (started)
            running_mark_unknown(tracker, task, 0);
        if (tracker->now >= tracker->blind_until)
            thread_track_change(&tracker->tracks, task, STATE_WOKEN, tracker->now);
        else if (!started)
            thread_track_change(&tracker->tracks, task, STATE_UNKNOWN, tracker->now);
    }
    /* Only sched_wakeup names the CPU that was chosen; sched_waking comes before the choice. */
    task->has_target_cpu = event->kind == EVENT_WAKEUP && task->open.state == STATE_WOKEN &&
                           event->task.target_cpu != CPU_UNKNOWN;
    if (task->has_target_cpu)
        task->open.cpu = event->task.target_cpu;
}

void wakeups_on_irq(struct tracker *tracker, const struct event *event)
{
    struct cpu *cpu = cpus_find(&tracker->cpus, event->cpu);
    if (!cpu)
        return;
    enum wake_source *source = event->irq.soft ? &cpu->soft_irq : &cpu->hard_irq;
    *source = event->kind == EVENT_IRQ_ENTER ? event->irq.source : WAKE_UNKNOWN;
}
