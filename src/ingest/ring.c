#include "ingest/ring.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/progress.h"
#include "ingest/packing.h"
#include "record/proc.h"

#define BYTES_MAX ((size_t)64 << 20)
#define LASTING_MAX ((size_t)1 << 15)
/* Workers use one part in this many of a CPU. */
#define WORKER_SHARE 5

struct ring_round {
    nanos start;
    struct buffer packed;
};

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

static void drop_oldest(struct ring *ring)
{
    struct ring_round *oldest = ring->rounds.items;
    ring->bytes -= oldest->packed.capacity;
    VEC_FREE(&oldest->packed);
    memmove(oldest, oldest + 1, --ring->rounds.count * sizeof *oldest);
}

void ring_add(struct ring *ring, struct events *events, nanos needed)
{
    if (events->count == 0)
        return;
    if (!ring->now)
        ring->now = ring->forked_at = recorder_began(ring->recorder);
    struct ring_round round = {.start = ring->now};
    events_pack(events, &ring->scratch);
    buffer_add(&round.packed, ring->scratch.items, ring->scratch.count);
    VEC_PUSH(&ring->rounds, round);
    ring->bytes += round.packed.capacity;
    VEC_EACH (event, events)
        if (lasts(event))
            VEC_PUSH(&ring->lasting, *event);
    events->count = 0;
    if (ring->lasting.count > LASTING_MAX)
        prune_lasting(&ring->lasting);
    while (ring->rounds.count > 1 &&
           (ring->bytes > BYTES_MAX || ring->rounds.items[1].start < needed))
        drop_oldest(ring);
    ring->now = nanos_now();
    if (round.start / (10 * SECOND) != ring->now / (10 * SECOND))
        spaces_forget(&recorder_symbols(ring->recorder)->spaces, ring->rounds.items->start);
}

static size_t first_round(const struct ring *ring, nanos from)
{
    size_t first = 0;
    while (first + 1 < ring->rounds.count && ring->rounds.items[first + 1].start <= from)
        first++;
    return first;
}

nanos ring_window_start(const struct ring *ring, nanos from)
{
    return ring->rounds.count ? ring->rounds.items[first_round(ring, from)].start : ring->now;
}

bool ring_is_due(const struct ring *ring, nanos period, nanos needed)
{
    if (ring->worker || ring->rounds.count == 0)
        return false;
    const bool crowded =
        ring->bytes > BYTES_MAX / 4 * 3 && first_round(ring, needed) < ring->rounds.count / 4;
    return crowded || ring->now >= MAX(ring->forked_at + period, ring->rested_at);
}

void ring_fork(struct ring *ring, bool (*work)(void *context), void *context)
{
    ring->forked_at = ring->now;
    ring->worker = fork();
    if (ring->worker != 0)
        return;
    progress_listen(NULL);
    _exit(!work(context));
}

static nanos nanos_of(struct timeval time)
{
    return time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

bool ring_reap(struct ring *ring, bool wait, bool *succeeded)
{
    int status = 1;
    struct rusage usage = {0};
    if (!ring->worker ||
        (ring->worker > 0 && wait4(ring->worker, &status, wait ? 0 : WNOHANG, &usage) == 0))
        return false;
    ring->worker = 0;
    ring->rested_at =
        ring->forked_at + WORKER_SHARE * (nanos_of(usage.ru_utime) + nanos_of(usage.ru_stime));
    *succeeded = status == 0;
    return true;
}

struct window {
    struct ring *ring;
    size_t first;
};

/* What was so when the window began: who was alive, what they waited in, and the names given. */
static void add_opening(struct ring *ring, nanos start, struct events *out)
{
    events_add(out, EVENT_FENCE, 0, TID_UNKNOWN);
    recorder_snapshot(ring->recorder, start, out);
    prune_lasting(&ring->lasting);
    VEC_EACH (event, &ring->lasting) {
        if (event->time >= start)
            continue;
        VEC_PUSH(out, *event);
        VEC_LAST(out)->time = start;
        if (event->kind == EVENT_THREAD)
            VEC_LAST(out)->task.creator = 0;
    }
    VEC_EACH (event, out)
        event->time = MIN(event->time, ring->now);
}

static bool send_window(void *context, struct event_sink sink, struct error *error)
{
    (void)error;
    const struct window *window = context;
    struct ring *ring = window->ring;
    const nanos start = ring->rounds.items[window->first].start;
    if (ring->opening.count == 0)
        add_opening(ring, start, &ring->opening);
    bool going = sink.take(sink.receiver, ring->opening.items, ring->opening.count);
    struct events events = {0};
    for (size_t i = window->first; going && i < ring->rounds.count; i++) {
        events_unpack(&ring->rounds.items[i].packed, &events);
        size_t kept = 0;
        /* CPU times are known only now and then, and not at the window's edges. */
        VEC_EACH (event, &events)
            if (event->kind != EVENT_USAGE && event->time >= start)
                events.items[kept++] = *event;
        going = sink.take(sink.receiver, events.items, kept);
    }
    VEC_FREE(&events);
    return going;
}

bool ring_save(struct ring *ring, const struct recording *recording, nanos from, const char *path,
               struct error *error)
{
    struct window window = {ring, first_round(ring, from)};
    return recording_save(recording, ring->recorder, path, send_window, &window, error);
}

void ring_free(struct ring *ring)
{
    VEC_EACH (round, &ring->rounds)
        VEC_FREE(&round->packed);
    VEC_FREE(&ring->rounds);
    VEC_FREE(&ring->lasting);
    VEC_FREE(&ring->opening);
    VEC_FREE(&ring->scratch);
}
