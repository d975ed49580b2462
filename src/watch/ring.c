#include "watch/ring.h"

#include <string.h>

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

size_t ring_events_since(const struct ring *ring, nanos time)
{
    const struct tail_round *rounds = ring->tail.rounds.items;
    size_t events = 0;
    for (size_t i = ring->tail.rounds.count; i-- > 0 && rounds[i].start > time;)
        events += rounds[i].events;
    return events;
}

bool ring_has_rate(const struct ring *ring, size_t events_a_second)
{
    return ring_events_since(ring, ring->now - SECOND) >= events_a_second;
}

/* The last change by that time; or NULL. */
static const struct event *detail_by(const struct ring *ring, nanos time)
{
    const size_t count = VEC_COUNT_UP_TO(&ring->details, time, time);
    return count ? &ring->details.items[count - 1] : NULL;
}

bool ring_has_detail_since(const struct ring *ring, nanos time)
{
    const struct event *last = detail_by(ring, time);
    return !last || last->detail != DETAIL_NONE || last < VEC_LAST(&ring->details);
}

bool ring_lacks_detail_since(const struct ring *ring, nanos time)
{
    VEC_EACH (change, &ring->details)
        if (change->detail == DETAIL_NONE &&
            (change->time > time || change == detail_by(ring, time)))
            return true;
    return false;
}

static void forget_details(struct ring *ring, nanos oldest)
{
    const struct event *needed = detail_by(ring, oldest);
    if (!needed)
        return;
    ring->details.count -= (size_t)(needed - ring->details.items);
    memmove(ring->details.items, needed, ring->details.count * sizeof *needed);
}

static void note_traffic(struct ring *ring, const struct event *event)
{
    const struct socket_facts *socket = &event->socket;
    if (event->kind == EVENT_SOCKET && socket->role == SOCKET_LISTENING)
        map_put(&ring->ports, 0, socket->local_port, 1);
    const bool is_asked =
        event->kind == EVENT_RECEIVED ||
        (event->kind == EVENT_ARRIVAL && map_get(&ring->ports, 0, socket->local_port));
    if (is_asked)
        ring->asked_at = MAX(ring->asked_at, event->time);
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
        if (event->kind == EVENT_DETAIL)
            VEC_PUSH(&ring->details, *event);
        note_traffic(ring, event);
        if (lifetimes_depend_on(event))
            lifetimes_note(&ring->lifetimes, event);
    }
    long_sleeps_note(&ring->long_sleeps, events);
    events->count = 0;
    if (ring->lasting.count > LASTING_MAX)
        prune_lasting(&ring->lasting);
    drop_old_rounds(ring, needed);
    ring->now = nanos_now();
    ring->end = MIN(recorder_held_from(ring->recorder), ring->now);
    if (start / FORGET_EVERY != ring->now / FORGET_EVERY) {
        const nanos oldest = ring->tail.rounds.items->start;
        spaces_forget(&recorder_symbols(ring->recorder)->spaces, oldest);
        lifetimes_forget(&ring->lifetimes, oldest);
        long_sleeps_forget(&ring->long_sleeps, oldest);
        forget_details(ring, oldest);
    }
}

void ring_add_last(struct ring *ring, struct events *events, nanos needed)
{
    /* Closing the sources took a while, in which nothing was seen. */
    nanos end = ring->now;
    VEC_EACH (event, events)
        end = MAX(end, event->time);
    ring_add(ring, events, needed);
    ring->now = ring->end = end;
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
    if (detail_by(ring, start)) {
        VEC_PUSH(out, *detail_by(ring, start));
        VEC_LAST(out)->time = start;
    }
    VEC_EACH (event, &ring->snapshot) {
        VEC_PUSH(out, *event);
        VEC_LAST(out)->time =
            event->time == SNAPSHOT_START ? start : CLAMP(event->time, 0, MAX(ring->end, start));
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

/* CPU times are known only now and then, and not at a window's edges, so they go too. What was
 * looked up after the end names what came before. */
static void keep_between(struct events *events, nanos start, nanos end)
{
    size_t kept = 0;
    VEC_EACH (event, events) {
        const bool was_looked_up = event->kind == EVENT_DESCRIPTOR || event->kind == EVENT_PROCESS;
        if (was_looked_up)
            event->time = MIN(event->time, end);
        if (event->kind != EVENT_USAGE && event->time >= start && event->time <= end)
            events->items[kept++] = *event;
    }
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
        keep_between(&events, start, ring->end);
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
    VEC_FREE(&ring->details);
    map_free(&ring->ports);
    long_sleeps_free(&ring->long_sleeps);
    lifetimes_free(&ring->lifetimes);
    VEC_FREE(&ring->snapshot);
}
