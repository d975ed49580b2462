#include "track/wakeups.h"

#include "track/running.h"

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

void wakeups_on_wake(struct tracker *tracker, const struct event *event, struct task *current)
{
    tracker->trace->counters[COUNTER_WAKEUPS]++;
    struct task *task = running_mention(tracker, event->task.ref.tid, event->task.ref.name);
    if (!task)
        return;
    /* sched_wakeup mostly repeats a sched_waking, and counts only where there was none. */
    const bool is_waking = event->kind == EVENT_WAKING;
    const enum state state = task->started ? task->open.state : STATE_UNKNOWN;
    if (state == STATE_RUNNING) {
        task->woken_early = is_waking || task->woken_early;
    } else if (state == STATE_WAITING && task->woken_early && !is_waking) {
        thread_track_correct(task, STATE_WOKEN);
    } else if (state == STATE_WAITING) {
        const struct waking waking = describe_waking(tracker, event, current);
        waits_end(&tracker->waits, task, &waking, tracker->now);
    } else if (state == STATE_UNKNOWN || (state == STATE_WOKEN && is_waking)) {
        const bool started = task->started;
        if (started)
            running_mark_unknown(tracker, task, 0);
        if (tracker->now >= tracker->blind_until)
            thread_track_change(&tracker->tracks, task, STATE_WOKEN, tracker->now);
        else if (!started)
            thread_track_change(&tracker->tracks, task, STATE_UNKNOWN, tracker->now);
    }
}

void wakeups_on_irq(struct tracker *tracker, const struct event *event)
{
    struct cpu *cpu = cpus_find(&tracker->cpus, event->cpu);
    if (!cpu)
        return;
    enum wake_source *source = event->irq.soft ? &cpu->soft_irq : &cpu->hard_irq;
    *source = event->kind == EVENT_IRQ_ENTER ? event->irq.source : WAKE_UNKNOWN;
}
