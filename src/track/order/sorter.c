/* Input is mostly in order, or comes as one ordered run for each CPU. So events are kept as they
 * came, with the places where time steps back, and are merged only then.
 *
 * Once a whole buffer has come in order, one window's events are kept in a ring, and each new one
 * takes the place of the oldest. That saves copying them. The first odd event ends it.
 *
 * Invariants, but for that ring: the runs cover `events` without gaps, none is empty, each is in
 * order, and no event that is kept is earlier than one that was sent. */
#include "track/order/sorter.h"

#include <string.h>

#include "base/heap.h"
#include "base/invariant.h"

#define BATCH_EVENTS 1024

struct cpu_clock {
    bool seen;
    bool lost; /* a loss awaits the event that ends it */
    nanos last;
};

struct run {
    size_t at, end;
};

struct sorter {
    struct trace *trace;
    struct event_sink next;
    size_t window;
    bool begun;
    bool overwritten; /* each CPU may have lost what came before its first event */
    int64_t seen_cpus;
    nanos first, latest;
    nanos sent_until;
    struct cpu_clock cpus[CPU_LIMIT];
    VEC(struct event) events;
    VEC(struct run) runs;
    bool is_ring;
    size_t oldest; /* its place in the ring */
    struct heap heads;
    struct event batch[BATCH_EVENTS];
};

struct sorter *sorter_new(struct trace *trace, struct event_sink next)
{
    struct sorter *sorter = mem_alloc(1, sizeof *sorter);
    sorter->trace = trace;
    sorter->next = next;
    sorter->window = SORTER_WINDOW;
    return sorter;
}

static bool is_in_order(const struct event *events, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (events[i].time < events[i - 1].time)
            return false;
    return true;
}

static bool send(struct sorter *sorter, const struct event *events, size_t count)
{
    if (count == 0)
        return true;
    INVARIANT(events->time >= sorter->sent_until && is_in_order(events, count));
    sorter->sent_until = events[count - 1].time;
    return sorter->next.take(sorter->next.receiver, events, count);
}

static bool merge(struct sorter *sorter, size_t most, nanos until)
{
    const struct event *events = sorter->events.items;
    struct heap *heads = &sorter->heads;
    heads->count = 0;
    for (uint32_t i = 0; i < sorter->runs.count; i++)
        heap_push(heads, events[sorter->runs.items[i].at].time, i);
    size_t count = 0;
    for (; most && heads->count; most--) {
        if (heads->items->time > until)
            break;
        struct run *run = &sorter->runs.items[heads->items->number];
        sorter->batch[count++] = events[run->at++];
        if (run->at < run->end)
            heap_delay_first(heads, events[run->at].time);
        else
            heap_pop(heads);
        if (count == BATCH_EVENTS && !send(sorter, sorter->batch, count))
            return false;
        count %= BATCH_EVENTS;
    }
    return send(sorter, sorter->batch, count);
}

static void close_gaps(struct sorter *sorter)
{
    struct event *events = sorter->events.items;
    size_t kept = 0;
    sorter->events.count = 0;
    VEC_EACH (run, &sorter->runs) {
        const size_t at = sorter->events.count;
        const size_t length = run->end - run->at;
        memmove(events + at, events + run->at, length * sizeof *events);
        sorter->events.count += length;
        if (length)
            sorter->runs.items[kept++] = (struct run){at, at + length};
    }
    sorter->runs.count = kept;
}

/* The earliest `most` events, or as many of them as are no later than `until`. */
static bool send_events(struct sorter *sorter, size_t most, nanos until)
{
    bool taken = true;
    if (sorter->runs.count == 1 && until == NANOS_MAX) {
        sorter->runs.items->at = most;
        taken = send(sorter, sorter->events.items, most);
    } else {
        taken = merge(sorter, most, until);
    }
    close_gaps(sorter);
    return taken;
}

static void add(struct sorter *sorter, const struct event *event)
{
    const size_t at = sorter->events.count;
    VEC_PUSH(&sorter->events, *event);
    struct event *copy = &sorter->events.items[at];
    if (copy->time < sorter->sent_until) {
        sorter->trace->counters[COUNTER_LATE_EVENTS] += event_is_first_hand(copy->kind);
        copy->time = sorter->sent_until;
    }
    if (at == 0 || copy->time < copy[-1].time)
        VEC_PUSH(&sorter->runs, (struct run){at, at});
    INVARIANT(VEC_LAST(&sorter->runs)->end == at);
    VEC_LAST(&sorter->runs)->end++;
    sorter->latest = MAX(sorter->latest, copy->time);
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
    sorter->overwritten |= event->lost.overwritten;
    counters[COUNTER_LOSSES]++;
    counters[COUNTER_LOST_EVENTS] += (int64_t)MIN(event->lost.count, UINT32_MAX);
    if (event->lost.until)
        add(sorter, event);
    else if (!event->lost.overwritten)
        sorter->cpus[event->cpu % CPU_LIMIT].lost = true;
}

static void note_event(struct sorter *sorter, const struct event *event)
{
    if (!sorter->begun)
        sorter->first = event->time;
    sorter->begun = true;
    const uint16_t cpu = event->cpu % CPU_LIMIT;
    const bool first = !sorter->cpus[cpu].seen;
    sorter->seen_cpus += first;
    const bool beginning_was_overwritten = first && sorter->overwritten;
    if (sorter->cpus[cpu].lost || beginning_was_overwritten)
        add_loss(sorter, cpu, event->time);
    sorter->cpus[cpu] = (struct cpu_clock){.seen = true, .last = event->time};
    add(sorter, event);
}

/* A CPU that starts late has a loss that goes back to the first event, so that must still be here.
 */
static size_t window_of(const struct sorter *sorter)
{
    const bool awaits_cpu =
        sorter->overwritten && sorter->seen_cpus < sorter->trace->counters[COUNTER_HEADER_CPUS];
    return awaits_cpu ? SORTER_FENCED_WINDOW : sorter->window;
}

/* Most events only continue the last run, on a CPU that has lost nothing. Returns how many of these
 * do, and notes their times. The last run ends at `time`. */
static size_t pass_plain(struct sorter *sorter, nanos time, const struct event *events,
                         size_t count)
{
    size_t taken = 0;
    for (const struct event *event = events; taken < count; taken++, event++) {
        struct cpu_clock *clock = &sorter->cpus[event->cpu % CPU_LIMIT];
        const bool is_for_sorter = event->kind == EVENT_LOST || event->kind == EVENT_FENCE;
        const bool cpu_has_gap = !clock->seen || clock->lost;
        if (event->time < time || is_for_sorter || cpu_has_gap)
            break;
        time = clock->last = event->time;
    }
    sorter->latest = MAX(sorter->latest, time);
    return taken;
}

/* Returns how many it took. */
static size_t extend_run(struct sorter *sorter, const struct event *events, size_t count)
{
    if (!sorter->events.count)
        return 0;
    const size_t taken = pass_plain(sorter, VEC_LAST(&sorter->events)->time, events, count);
    VEC_RESERVE(&sorter->events, sorter->events.count + taken);
    memcpy(sorter->events.items + sorter->events.count, events, taken * sizeof *events);
    VEC_LAST(&sorter->runs)->end = sorter->events.count += taken;
    return taken;
}

static void end_ring(struct sorter *sorter)
{
    if (!sorter->is_ring)
        return;
    const size_t size = sorter->events.count;
    VEC_RESERVE(&sorter->events, size + sorter->oldest);
    memcpy(sorter->events.items + size, sorter->events.items,
           sorter->oldest * sizeof(struct event));
    *sorter->runs.items = (struct run){sorter->oldest, size + sorter->oldest};
    close_gaps(sorter);
    sorter->is_ring = false;
    sorter->oldest = 0;
}

/* Moves `*at` to `end`, or to the event that ends the ring. */
static bool advance_ring(struct sorter *sorter, const struct event **at, const struct event *end)
{
    while (sorter->is_ring && *at < end) {
        const size_t size = sorter->events.count;
        struct event *oldest = &sorter->events.items[sorter->oldest];
        const nanos newest = sorter->events.items[(sorter->oldest + size - 1) % size].time;
        const size_t count =
            pass_plain(sorter, newest, *at, MIN((size_t)(end - *at), size - sorter->oldest));
        if (!send(sorter, oldest, count))
            return false;
        memcpy(oldest, *at, count * sizeof *oldest);
        sorter->oldest = (sorter->oldest + count) % size;
        *at += count;
        if (!count)
            end_ring(sorter);
    }
    return true;
}

/* Takes one event that may be of any kind, and sends what that allows. */
static bool take_one(struct sorter *sorter, const struct event *event)
{
    if (event->kind == EVENT_LOST) {
        note_loss(sorter, event);
    } else if (event->kind != EVENT_FENCE) {
        note_event(sorter, event);
    } else {
        sorter->window = SORTER_FENCED_WINDOW;
        if (!send_events(sorter, sorter->events.count, event->time - 1))
            return false;
    }
    if (sorter->events.count < window_of(sorter) * 3)
        return true;
    sorter->is_ring = sorter->runs.count == 1;
    return send_events(sorter, sorter->events.count - window_of(sorter), NANOS_MAX);
}

static bool take(void *receiver, const struct event *events, size_t count)
{
    struct sorter *sorter = receiver;
    for (const struct event *event = events; count && event < events + count; event++) {
        if (!advance_ring(sorter, &event, events + count))
            return false;
        if (event == events + count)
            break;
        /* It stops short of a full window, so that where the batches end does not matter. */
        const size_t room = window_of(sorter) * 3 - 1;
        const size_t room_left = room - MIN(sorter->events.count, room);
        const size_t all_but_last = (size_t)(events + count - event) - 1;
        event += extend_run(sorter, event, MIN(all_but_last, room_left));
        if (!take_one(sorter, event))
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
    end_ring(sorter);
    for (uint16_t cpu = 0; cpu < CPU_LIMIT && sorter->begun; cpu++)
        if (sorter->cpus[cpu].lost)
            add_loss(sorter, cpu, sorter->latest);
    return send_events(sorter, sorter->events.count, NANOS_MAX);
}

void sorter_free(struct sorter *sorter)
{
    VEC_FREE(&sorter->events);
    VEC_FREE(&sorter->runs);
    VEC_FREE(&sorter->heads);
    free(sorter);
}
