#include "track/sorter.h"

#include <string.h>

#define CAPACITY ((size_t)3 * SORTER_WINDOW)

struct cpu_clock {
    bool seen;
    bool lost; /* a loss awaits the event that ends it */
    nanos last;
};

struct sorter {
    struct trace *trace;
    struct event_sink next;
    bool begun;
    bool disordered;
    nanos first, latest;
    nanos sent_until;
    struct cpu_clock cpus[CPU_LIMIT];
    size_t count;
    struct event events[CAPACITY + 1];
};

struct sorter *sorter_new(struct trace *trace, struct event_sink next)
{
    struct sorter *sorter = mem_alloc(1, sizeof *sorter);
    sorter->trace = trace;
    sorter->next = next;
    return sorter;
}

static int by_time(const void *left, const void *right)
{
    const struct event *a = left;
    const struct event *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

static bool send_events(struct sorter *sorter, size_t keep)
{
    if (sorter->disordered) {
        for (uint32_t i = 0; i < sorter->count; i++)
            sorter->events[i].order = i;
        qsort(sorter->events, sorter->count, sizeof *sorter->events, by_time);
        sorter->disordered = false;
    }
    const size_t count = sorter->count - keep;
    if (count == 0)
        return true;
    sorter->sent_until = sorter->events[count - 1].time;
    const bool taken = sorter->next.take(sorter->next.receiver, sorter->events, count);
    memmove(sorter->events, sorter->events + count, keep * sizeof *sorter->events);
    sorter->count = keep;
    return taken;
}

static void add(struct sorter *sorter, const struct event *event)
{
    struct event *copy = &sorter->events[sorter->count++];
    *copy = *event;
    if (copy->time < sorter->sent_until) {
        sorter->trace->counters[COUNTER_LATE_EVENTS] += copy->kind != EVENT_LOST;
        copy->time = sorter->sent_until;
    }
    sorter->disordered |= copy->time < sorter->latest;
    sorter->latest = GREATER(sorter->latest, copy->time);
}

static void add_loss(struct sorter *sorter, uint16_t cpu, nanos until)
{
    struct cpu_clock *clock = &sorter->cpus[cpu];
    clock->lost = false;
    add(sorter, &(struct event){.kind = EVENT_LOST,
                                .time = clock->seen ? clock->last : sorter->first,
                                .cpu = cpu,
                                .lost = {.until = until}});
}

static void note_loss(struct sorter *sorter, const struct event *event)
{
    int64_t *counters = sorter->trace->counters;
    counters[COUNTER_LOSSES]++;
    counters[COUNTER_LOST_EVENTS] += (int64_t)LESSER(event->lost.count, UINT32_MAX);
    sorter->cpus[event->cpu % CPU_LIMIT].lost = true;
}

static bool take(void *receiver, const struct event *events, size_t count)
{
    struct sorter *sorter = receiver;
    for (const struct event *event = events; event < events + count; event++) {
        if (event->kind == EVENT_LOST) {
            note_loss(sorter, event);
            continue;
        }
        if (!sorter->begun)
            sorter->first = event->time;
        sorter->begun = true;
        const uint16_t cpu = event->cpu % CPU_LIMIT;
        if (sorter->cpus[cpu].lost)
            add_loss(sorter, cpu, event->time);
        sorter->cpus[cpu] = (struct cpu_clock){.seen = true, .last = event->time};
        add(sorter, event);
        if (sorter->count >= CAPACITY && !send_events(sorter, SORTER_WINDOW))
            return false;
    }
    return true;
}

struct event_sink sorter_sink(struct sorter *sorter)
{
    return (struct event_sink){take, sorter};
}

bool sorter_finish(struct sorter *sorter)
{
    for (uint16_t cpu = 0; cpu < CPU_LIMIT && sorter->begun; cpu++) {
        if (sorter->cpus[cpu].lost)
            add_loss(sorter, cpu, sorter->latest);
        if (sorter->count >= CAPACITY && !send_events(sorter, SORTER_WINDOW))
            return false;
    }
    return send_events(sorter, 0);
}

void sorter_free(struct sorter *sorter)
{
    free(sorter);
}
