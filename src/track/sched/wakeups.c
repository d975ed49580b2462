#include "track/sched/wakeups.h"

#include "track/sched/running.h"
#include "track/sockets/sockets.h"

static enum context context_of(const struct event *event, const struct cpu *cpu,
                               enum context by_stack)
{
    if (event->context != CONTEXT_UNKNOWN)
        return event->context;
    if (cpu->hard_irq)
        return CONTEXT_HARDIRQ;
    return cpu->soft_irq ? CONTEXT_SOFTIRQ : by_stack;
}

static struct waking describe_waking(struct sched *sched, const struct event *event,
                                     struct task *current)
{
    static const struct cpu NO_CPU;
    const struct cpu *cpu = event->cpu < CPU_LIMIT ? &sched->cpus.all[event->cpu] : &NO_CPU;
    const struct stack_hint stack_hint =
        stack_hints_of(sched->stack_hints, sched->trace, event->stack);
    struct waking waking = {.event = event,
                            .current = current,
                            .idle = !current && (event->tid == TID_IDLE || cpu->known),
                            .context = context_of(event, cpu, stack_hint.context)};
    waking.source = waking.context == CONTEXT_SOFTIRQ ? cpu->soft_irq : cpu->hard_irq;
    if (stack_hint.source)
        waking.source = stack_hint.source;
    waking.is_loopback = current && waking.context == CONTEXT_SOFTIRQ &&
                         sockets_sent_what_wakes(sched->sockets, current, event);
    return waking;
}

static void wake_waiting(struct sched *sched, struct task *task, const struct waking *waking)
{
    const bool waker_is_hidden = sleeps_end_by(sched->sleeps, task, waking);
    if (waker_is_hidden && !sched->traces_waking)
        sched->trace->counters[COUNTER_HIDDEN_WAKERS]++;
}

/* The wait that this wake-up ends was never seen. */
static void wake_unknown(struct sched *sched, struct task *task)
{
    if (task->started)
        running_mark_unknown(sched, task, 0);
    if (!sched_is_losing_events(sched))
        thread_track_change(sched->tracks, task, STATE_WOKEN, sched->now);
    else if (!task->started)
        thread_track_change(sched->tracks, task, STATE_UNKNOWN, sched->now);
}

/* Only sched_wakeup names the CPU that was chosen; sched_waking comes before the choice. */
static void note_target_cpu(struct task *task, const struct event *event)
{
    const bool names_cpu = event->kind == EVENT_WAKEUP && event->task.target_cpu != CPU_UNKNOWN;
    task->sched->has_target_cpu = names_cpu && task->open.state == STATE_WOKEN;
    if (task->sched->has_target_cpu)
        task->open.cpu = event->task.target_cpu;
}

void wakeups_on_wake(struct sched *sched, const struct event *event, struct task *current)
{
    sched->trace->counters[COUNTER_WAKEUPS]++;
    struct cpu *target = cpus_find(&sched->cpus, event->task.target_cpu);
    if (target && event->cpu == CPU_UNKNOWN && event->kind != EVENT_WAKEUP_NEW)
        target->named = true;
    struct task *task = running_mention(sched, event->task.ref.tid, event->task.ref.name);
    if (!task)
        return;
    /* sched_wakeup mostly repeats a sched_waking, and counts only where there was none. */
    const bool is_waking = event->kind == EVENT_WAKING;
    sched->traces_waking |= is_waking;
    const enum state state = task->started ? task->open.state : STATE_UNKNOWN;
    const bool is_woken_twice = state == STATE_WOKEN && is_waking;
    if (state == STATE_WAITING) {
        const struct waking waking = describe_waking(sched, event, current);
        wake_waiting(sched, task, &waking);
    } else if (state == STATE_RUNNING) {
        const struct waking waking = describe_waking(sched, event, current);
        sleeps_wake_running(sched->sleeps, task, &waking);
    } else if (state == STATE_UNKNOWN || is_woken_twice) {
        wake_unknown(sched, task);
    }
    note_target_cpu(task, event);
}

void wakeups_on_irq(struct sched *sched, const struct event *event)
{
    struct cpu *cpu = cpus_find(&sched->cpus, event->cpu);
    if (!cpu)
        return;
    enum wake_source *source = event->irq.soft ? &cpu->soft_irq : &cpu->hard_irq;
    *source = event->kind == EVENT_IRQ_ENTER ? event->irq.source : WAKE_UNKNOWN;
}
