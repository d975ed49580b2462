#include "track/order/missing_switches.h"

static void follow(struct cpu_history *cpu, const struct event *event)
{
    if (event->kind == EVENT_LOST) {
        *cpu = (struct cpu_history){0};
        return;
    }
    if (!event_is_first_hand(event->kind))
        return;
    if (event->kind == EVENT_SWITCH) {
        cpu->tid = event->sched_switch.next.tid;
        cpu->earliest = 0;
    } else if (event->tid != cpu->tid) {
        cpu->tid = event->tid;
        cpu->earliest = cpu->last;
    }
    cpu->last = event->time;
}

static bool send_arrival(const struct missing_switches *stage, struct cpu_history *cpu,
                         struct event event)
{
    const nanos earliest = cpu->earliest;
    cpu->earliest = 0;
    const bool came_unseen = earliest && event.tid > TID_IDLE;
    if (!came_unseen || stage->trace->counters[COUNTER_UNITLESS_CLOCK])
        return true;
    event.time = MAX(event.time - event.weight, earliest);
    event.stack = 0;
    event_make_half_switch(&event, true, LEAVING_RUNNABLE);
    return stage->next.take(stage->next.receiver, &event, 1);
}

static bool take(void *receiver, const struct event *events, size_t count)
{
    struct missing_switches *stage = receiver;
    size_t sent = 0;
    for (size_t i = 0; i < count; i++) {
        const struct event *event = &events[i];
        const bool has_cpu = event->cpu < CPU_LIMIT;
        if (has_cpu)
            follow(&stage->cpus[event->cpu], event);
        if (event->kind != EVENT_RUNTIME)
            continue;
        if (!stage->next.take(stage->next.receiver, events + sent, i - sent))
            return false;
        if (has_cpu && !send_arrival(stage, &stage->cpus[event->cpu], *event))
            return false;
        sent = i + 1;
    }
    return sent == count || stage->next.take(stage->next.receiver, events + sent, count - sent);
}

struct event_sink missing_switches_sink(struct missing_switches *stage)
{
    return (struct event_sink){take, stage};
}
