/* How many of the program's threads are active at each moment: a merge of their tracks. */
#include "analysis/analysis.h"
#include "base/heap.h"
#include "base/progress.h"

struct strand {
    struct cursor cursor;
    const struct slice *next; /* the first slice not yet passed; NULL before its life and after */
    bool begun;
    bool active;
};

/* Takes the strand's turn, and returns when its next is: NANOS_MAX if it has none. A strand holds a
 * block only during its life, so that short-lived threads cost no memory. */
static nanos advance(struct strand *strand)
{
    if (!strand->begun)
        strand->next = cursor_seek(&strand->cursor, -1);
    strand->begun = true;
    strand->active = strand->next && state_is_active(strand->next->state);
    nanos until = NANOS_MAX;
    for (; strand->next && state_is_active(strand->next->state) == strand->active;
         strand->next = cursor_next(&strand->cursor))
        until = strand->next->end;
    if (!strand->next)
        cursor_close(&strand->cursor);
    return until;
}

struct writer {
    struct slice_sink sink;
    uint32_t cpus;
    struct slice open;
};

static void close_slice(struct writer *writer)
{
    writer->open.state = (uint8_t)level_of((uint32_t)writer->open.count, writer->cpus);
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
    struct strand *strands = mem_alloc(threads, sizeof *strands);
    struct heap turns = {0}; /* when each may next turn active or inactive */
    for (size_t i = 0; i < threads; i++) {
        const thread_id thread = program->threads.items[i];
        strands[i].cursor = CURSOR(analysis->store, track_of_thread(thread));
        heap_push(&turns, analysis->trace->threads.items[thread].start, (uint32_t)i);
    }

    struct writer writer = {store_sink(analysis->store),
                            program->key.cpus,
                            {.start = program->start, .end = program->start}};
    uint32_t active = 0;
    for (size_t steps = 0; turns.count; steps++) {
        if (steps % 65536 == 0 &&
            !progress_step("Counting threads", writer.open.end - program->start,
                           program->end - program->start))
            break;
        struct strand *strand = &strands[turns.items->number];
        extend(&writer, active, turns.items->time);
        active -= strand->active;
        const nanos next = advance(strand);
        active += strand->active;
        if (next == NANOS_MAX)
            heap_pop(&turns);
        else
            heap_delay_first(&turns, next);
    }
    close_slice(&writer);
    store_flush(analysis->store);
    for (size_t i = 0; i < threads; i++)
        cursor_close(&strands[i].cursor);
    VEC_FREE(&turns);
    free(strands);
}
