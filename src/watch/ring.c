#include "watch/ring.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/progress.h"
#include "ingest/packing.h"
#include "ingest/quick_packing.h"
#include "record/proc/proc.h"

#define BYTES_MAX ((size_t)64 << 20)
#define LASTING_MAX ((size_t)1 << 15)
#define FORGET_EVERY (10 * SECOND)
/* Workers use one part in this many of a CPU. */
#define WORKER_SHARE 5
/* Analysing this many events a second takes about a fiftieth of a CPU. */
#define BUSY_EVENTS_A_SECOND 20000
/* Up to this rate, the kernel's buffers hold what comes while symbols are being loaded. */
#define CALM_EVENTS_A_SECOND 300000

struct ring_round {
    nanos start;
    size_t events;
    bool is_packed_tightly;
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

nanos ring_start_of_last(const struct ring *ring, size_t count)
{
    size_t first = ring->rounds.count;
    for (size_t seen = 0; first > 0 && seen < count;)
        seen += ring->rounds.items[--first].events;
    return first < ring->rounds.count ? ring->rounds.items[first].start : ring->now;
}

static bool has_rate(const struct ring *ring, size_t events_a_second)
{
    size_t events = 0;
    for (size_t i = ring->rounds.count;
         i-- > 0 && ring->rounds.items[i].start > ring->now - SECOND;)
        events += ring->rounds.items[i].events;
    return events >= events_a_second;
}

bool ring_is_busy(const struct ring *ring)
{
    return has_rate(ring, BUSY_EVENTS_A_SECOND);
}

/* Time is saved while there is plenty of room, and room after that. */
static struct ring_round pack_round(struct ring *ring, const struct events *events)
{
    struct ring_round round = {ring->now, events->count,
                               .is_packed_tightly = ring->bytes > BYTES_MAX / 2 ||
                                                    has_rate(ring, CALM_EVENTS_A_SECOND)};
    (round.is_packed_tightly ? events_pack : events_pack_quickly)(events, &ring->scratch);
    const size_t size = ring->scratch.count;
    round.packed =
        (struct buffer){.items = mem_check(malloc(size)), .count = size, .capacity = size};
    memcpy(round.packed.items, ring->scratch.items, size);
    return round;
}

void ring_add(struct ring *ring, struct events *events, nanos needed)
{
    if (events->count == 0)
        return;
    if (!ring->now)
        ring->now = ring->forked_at = recorder_began(ring->recorder);
    const struct ring_round round = pack_round(ring, events);
    VEC_PUSH(&ring->rounds, round);
    ring->bytes += round.packed.capacity;
    VEC_EACH (event, events) {
        if (lasts(event))
            VEC_PUSH(&ring->lasting, *event);
        if (lifetimes_depend_on(event))
            lifetimes_note(&ring->lifetimes, event);
    }
    events->count = 0;
    if (ring->lasting.count > LASTING_MAX)
        prune_lasting(&ring->lasting);
    while (ring->rounds.count > 1 &&
           (ring->bytes > BYTES_MAX || ring->rounds.items[1].start < needed))
        drop_oldest(ring);
    ring->now = nanos_now();
    /* What is loaded here, no later worker has to load again. */
    if (ring->rested_at && !ring->worker && !has_rate(ring, CALM_EVENTS_A_SECOND))
        symbols_load_ahead(recorder_symbols(ring->recorder));
    if (round.start / FORGET_EVERY != ring->now / FORGET_EVERY) {
        spaces_forget(&recorder_symbols(ring->recorder)->spaces, ring->rounds.items->start);
        lifetimes_forget(&ring->lifetimes, ring->rounds.items->start);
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

void *ring_share(size_t size)
{
    void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return mem_check(shared == MAP_FAILED ? NULL : shared);
}

void ring_unshare(void *shared, size_t size)
{
    munmap(shared, size);
}

/* /proc is read once for each worker. What it says holds from the start of any of its windows,
 * which is here the time SNAPSHOT_START. */
#define SNAPSHOT_START 1

/* What was so when the window began: who was alive, what they waited in, and the names given. */
static void add_opening(struct ring *ring, nanos start, struct events *out)
{
    if (!ring->snapshot.count) {
        events_add(&ring->snapshot, EVENT_FENCE, 0, TID_UNKNOWN);
        recorder_snapshot(ring->recorder, SNAPSHOT_START, &ring->snapshot);
        prune_lasting(&ring->lasting);
    }
    VEC_EACH (event, &ring->snapshot) {
        VEC_PUSH(out, *event);
        VEC_LAST(out)->time = event->time == SNAPSHOT_START ? start : MIN(event->time, ring->now);
    }
    lifetimes_add_missing(&ring->lifetimes, start, out);
    VEC_EACH (event, &ring->lasting) {
        if (event->time >= start)
            continue;
        VEC_PUSH(out, *event);
        VEC_LAST(out)->time = start;
        if (event->kind == EVENT_THREAD)
            VEC_LAST(out)->task.creator = 0;
    }
}

static void unpack_round(const struct ring_round *round, nanos start, struct events *out)
{
    (round->is_packed_tightly ? events_unpack : events_unpack_quickly)(&round->packed, out);
    size_t kept = 0;
    /* CPU times are known only now and then, and not at the window's edges. */
    VEC_EACH (event, out)
        if (event->kind != EVENT_USAGE && event->time >= start)
            out->items[kept++] = *event;
    out->count = kept;
}

bool ring_send(struct ring *ring, nanos from, struct ring_sink sink)
{
    const size_t first = first_round(ring, from);
    const nanos start = ring->rounds.items[first].start;
    struct events events = {0};
    add_opening(ring, start, &events);
    bool going = sink.take(sink.receiver, &events);
    for (size_t i = first; going && i < ring->rounds.count; i++) {
        unpack_round(&ring->rounds.items[i], start, &events);
        going = sink.take(sink.receiver, &events);
    }
    VEC_FREE(&events);
    return going;
}

static bool pass_on(void *receiver, struct events *events)
{
    const struct event_sink *next = receiver;
    return next->take(next->receiver, events->items, events->count);
}

struct window {
    struct ring *ring;
    nanos from;
};

static bool send_window(void *context, struct trace *trace, struct event_sink sink,
                        struct error *error)
{
    (void)trace, (void)error;
    const struct window *window = context;
    return ring_send(window->ring, window->from, (struct ring_sink){pass_on, &sink});
}

bool ring_save(struct ring *ring, const struct recording *recording, nanos from, const char *path,
               struct error *error)
{
    struct window window = {ring, from};
    struct recorded recorded = {recording_facts(ring->recorder), send_window, &window};
    return recording_save(recording, &recorded, path, error);
}

void ring_free(struct ring *ring)
{
    VEC_EACH (round, &ring->rounds)
        VEC_FREE(&round->packed);
    VEC_FREE(&ring->rounds);
    VEC_FREE(&ring->lasting);
    lifetimes_free(&ring->lifetimes);
    VEC_FREE(&ring->snapshot);
    VEC_FREE(&ring->scratch);
}
