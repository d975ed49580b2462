/* How many of the program's threads are active at each moment: a merge of their tracks. */
#include "analysis/analysis.h"
#include "base/progress.h"

struct lane {
    struct cursor cursor;
    const struct slice *next; /* the first slice not yet passed; NULL before its life and after */
    bool begun;
    bool active;
};

/* The next moment at which a lane may turn active or inactive. */
struct turn {
    nanos time;
    struct lane *lane;
};

static void sift_down(struct turn *heap, size_t count, size_t at)
{
    const struct turn moved = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].time < heap[child].time;
        if (moved.time <= heap[child].time)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

/* Takes the lane's turn, and returns when its next is: NANOS_MAX if it has none. A lane holds a
 * block only during its life, so that short-lived threads cost no memory. */
static nanos advance(struct lane *lane)
{
    if (!lane->begun)
        lane->next = cursor_seek(&lane->cursor, -1);
    lane->begun = true;
    lane->active = lane->next && state_is_active(lane->next->state);
    nanos until = NANOS_MAX;
    for (; lane->next && state_is_active(lane->next->state) == lane->active;
         lane->next = cursor_next(&lane->cursor))
        until = lane->next->end;
    if (!lane->next)
        cursor_close(&lane->cursor);
    return until;
}

struct writer {
    struct slice_sink sink;
    uint32_t cpus;
    struct slice open;
};

static void close_slice(struct writer *writer)
{
    writer->open.state = (uint8_t)level_of(writer->open.count, writer->cpus);
    writer->open.since = writer->open.start;
    if (writer->open.end > writer->open.start)
        writer->sink.take(writer->sink.receiver, CONCURRENCY_TRACK, &writer->open);
    writer->open.start = writer->open.end;
}

/* There were `active` threads from the last call until `time`. */
static void extend(struct writer *writer, uint32_t active, nanos time)
{
    if (time <= writer->open.end)
        return;
    if (active != writer->open.count)
        close_slice(writer);
    writer->open.count = active;
    writer->open.end = time;
}

void concurrency_derive(const struct analysis *analysis)
{
    const struct program *program = &analysis->program;
    const size_t threads = program->threads.count;
    struct lane *lanes = mem_alloc(threads, sizeof *lanes);
    struct turn *heap = mem_alloc(threads, sizeof *heap);
    for (size_t i = 0; i < threads; i++) {
        const thread_id thread = program->threads.items[i];
        lanes[i].cursor = CURSOR(analysis->store, track_of_thread(thread));
        heap[i] = (struct turn){analysis->trace->threads.items[thread].start, &lanes[i]};
    }
    for (size_t i = threads / 2; i-- > 0;)
        sift_down(heap, threads, i);

    struct writer writer = {store_sink(analysis->store),
                            program->key.cpus,
                            {.start = program->start, .end = program->start}};
    uint32_t active = 0;
    for (size_t count = threads, steps = 0; count; steps++) {
        if (steps % 65536 == 0 &&
            !progress_step("Counting threads", writer.open.end - program->start,
                           program->end - program->start))
            break;
        extend(&writer, active, heap->time);
        active -= heap->lane->active;
        heap->time = advance(heap->lane);
        active += heap->lane->active;
        if (heap->time == NANOS_MAX)
            *heap = heap[--count];
        sift_down(heap, count, 0);
    }
    close_slice(&writer);
    store_flush(analysis->store);
    for (size_t i = 0; i < threads; i++)
        cursor_close(&lanes[i].cursor);
    free(heap);
    free(lanes);
}
