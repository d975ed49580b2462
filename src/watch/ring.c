#include "watch/ring.h"

#include "record/proc/proc.h"

/* A window must be analysed in a few seconds and in bounded memory, so its events are limited too.
 */
#define BYTES_MAX ((size_t)64 << 20)
#define EVENTS_MAX ((size_t)6 << 20)
#define LASTING_MAX ((size_t)1 << 15)
#define FORGET_EVERY (10 * SECOND)
/* Analysing this many events a second takes about a fiftieth of a CPU. */
#define BUSY_EVENTS_A_SECOND 20000

static bool lasts(const struct event *event)
{
    return event->kind == EVENT_DECLARE || (event->kind == EVENT_THREAD && event->stack);
}

static void prune_lasting(struct events *lasting)
{
    size_t kept = 0;
    VEC_EACH (event, lasting)
        if (lasting->items + lasting->count - event <= (ptrdiff_t)LASTING_MAX / 2 &&
            proc_is_alive(event->tid))
            lasting->items[kept++] = *event;
    lasting->count = kept;
}

nanos ring_start_of_last(const struct ring *ring, size_t count)
{
    const struct journal_tail *tail = &ring->tail;
    size_t first = tail->rounds.count;
    for (size_t seen = 0; first > 0 && seen < count;)
        seen += tail->rounds.items[--first].events;
    return first < tail->rounds.count ? tail->rounds.items[first].start : ring->now;
}

bool ring_has_rate(const struct ring *ring, size_t events_a_second)
{
    const struct tail_round *rounds = ring->tail.rounds.items;
    size_t events = 0;
    for (size_t i = ring->tail.rounds.count; i-- > 0 && rounds[i].start > ring->now - SECOND;)
        events += rounds[i].events;
    return events >= events_a_second;
}

bool ring_is_busy(const struct ring *ring)
{
    return ring_has_rate(ring, BUSY_EVENTS_A_SECOND);
}

static bool is_fuller_than(const struct ring *ring, size_t percent)
{
    return ring->tail.bytes > BYTES_MAX / 100 * percent ||
           ring->events > EVENTS_MAX / 100 * percent;
}

static void drop_old_rounds(struct ring *ring, nanos needed)
{
    struct journal_tail *tail = &ring->tail;
    while (tail->rounds.count > 1) {
        const bool is_needed = tail->rounds.items[1].start >= needed;
        if (is_needed && !is_fuller_than(ring, 100))
            break;
        ring->events -= tail->rounds.items->events;
        tail_drop_oldest(tail);
    }
}

void ring_add(struct ring *ring, struct events *events, nanos needed)
{
    if (events->count == 0)
        return;
    const nanos start = ring->now ? ring->now : recorder_began(ring->recorder);
    tail_add(&ring->tail, start, events);
    ring->events += events->count;
    VEC_EACH (event, events) {
        if (lasts(event))
            VEC_PUSH(&ring->lasting, *event);
        if (lifetimes_depend_on(event))
            lifetimes_note(&ring->lifetimes, event);
    }
    long_sleeps_note(&ring->long_sleeps, events);
    events->count = 0;
    if (ring->lasting.count > LASTING_MAX)
        prune_lasting(&ring->lasting);
    drop_old_rounds(ring, needed);
    ring->now = nanos_now();
    if (start / FORGET_EVERY != ring->now / FORGET_EVERY) {
        const nanos oldest = ring->tail.rounds.items->start;
        spaces_forget(&recorder_symbols(ring->recorder)->spaces, oldest);
        lifetimes_forget(&ring->lifetimes, oldest);
        long_sleeps_forget(&ring->long_sleeps, oldest);
    }
}

void ring_add_last(struct ring *ring, struct events *events, nanos needed)
{
    /* Closing the sources took a while, in which nothing was seen. */
    nanos end = ring->now;
    VEC_EACH (event, events)
        end = MAX(end, event->time);
    ring_add(ring, events, needed);
    ring->now = end;
}

static size_t first_round(const struct ring *ring, nanos from)
{
    const size_t begun = VEC_COUNT_UP_TO(&ring->tail.rounds, start, from);
    return begun ? begun - 1 : 0;
}

nanos ring_window_start(const struct ring *ring, nanos from)
{
    const struct journal_tail *tail = &ring->tail;
    return tail->rounds.count ? tail->rounds.items[first_round(ring, from)].start : ring->now;
}

bool ring_is_crowded(const struct ring *ring, nanos needed)
{
    return is_fuller_than(ring, 75) && first_round(ring, needed) < ring->tail.rounds.count / 4;
}

/* /proc is read once for each worker. What it says holds from the start of any of its windows,
 * which is here the time SNAPSHOT_START. */
#define SNAPSHOT_START 1

static void take_snapshot(struct ring *ring)
{
    if (ring->snapshot.count)
        return;
    events_add(&ring->snapshot, EVENT_FENCE, 0, TID_UNKNOWN);
    recorder_snapshot(ring->recorder, SNAPSHOT_START, &ring->snapshot);
    prune_lasting(&ring->lasting);
}

/* What was so when the window began: who was alive, what they waited in, and the names given. */
static void add_opening(struct ring *ring, nanos start, struct events *out)
{
    VEC_EACH (event, &ring->snapshot) {
        VEC_PUSH(out, *event);
        VEC_LAST(out)->time = event->time == SNAPSHOT_START ? start : MIN(event->time, ring->now);
    }
    lifetimes_add_missing(&ring->lifetimes, start, out);
    long_sleeps_add_found(&ring->long_sleeps, start, out);
    VEC_EACH (event, &ring->lasting) {
        if (event->time >= start)
            continue;
        VEC_PUSH(out, *event);
        VEC_LAST(out)->time = start;
        if (event->kind == EVENT_THREAD)
            VEC_LAST(out)->task.creator = 0;
    }
}

/* CPU times are known only now and then, and not at a window's edges, so they go too. */
static void drop_earlier(struct events *events, nanos start)
{
    size_t kept = 0;
    VEC_EACH (event, events)
        if (event->kind != EVENT_USAGE && event->time >= start)
            events->items[kept++] = *event;
    events->count = kept;
}

static bool send_window(void *context, struct trace *trace, struct event_sink sink,
                        struct error *error)
{
    (void)error;
    const struct ring_window *window = context;
    struct ring *ring = window->ring;
    const struct id_limits limits = facts_id_limits(recording_facts(ring->recorder));
    const nanos start = ring_window_start(ring, window->from);
    struct events events = {0};
    add_opening(ring, start, &events);
    bool taken = sink.take(sink.receiver, events.items, events.count);
    for (size_t i = first_round(ring, window->from); taken && i < ring->tail.rounds.count; i++) {
        trace->counters[COUNTER_UNREADABLE_EVENTS] +=
            (int64_t)tail_read(&ring->tail, i, limits, &events);
        drop_earlier(&events, start);
        taken = sink.take(sink.receiver, events.items, events.count);
    }
    VEC_FREE(&events);
    return taken;
}

struct recorded recorded_in_window(struct ring_window *window)
{
    /* The snapshot adds names, which a trace must be given before any event. */
    take_snapshot(window->ring);
    return (struct recorded){recording_facts(window->ring->recorder), send_window, window};
}

void ring_free(struct ring *ring)
{
    tail_free(&ring->tail);
    VEC_FREE(&ring->lasting);
    long_sleeps_free(&ring->long_sleeps);
    lifetimes_free(&ring->lifetimes);
    VEC_FREE(&ring->snapshot);
}
