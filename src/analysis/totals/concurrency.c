/* How many of the program's threads are active at each moment: a merge of their tracks. */
#include "analysis/analysis.h"
#include "base/heap.h"
#include "base/progress.h"
#include "db/writer.h"

/* What all threads together may hold of their next turns. */
#define TURNS_HELD ((size_t)1 << 21)
#define TURNS_MIN 8
#define TURNS_MAX 1024

/* A thread turns active and inactive by turns. */
struct activity {
    nanos *turns; /* the next few; only during its life, so that short ones cost no memory */
    uint32_t count, at;
    bool active;
    bool ended; /* no turns follow these */
};

static void read_turns(struct activity *activity, struct cursor *cursor, nanos time, size_t room)
{
    activity->turns =
        activity->turns ? activity->turns : mem_alloc(room + 1, sizeof *activity->turns);
    activity->count = activity->at = 0;
    bool active = activity->active;
    const struct slice *slice = cursor_seek(cursor, time);
    for (; slice && activity->count < room; slice = cursor_next(cursor)) {
        activity->turns[activity->count] = slice->start;
        activity->count += state_is_active(slice->state) != active;
        active = state_is_active(slice->state);
        time = slice->end;
    }
    activity->ended = !slice;
    if (activity->ended && active)
        activity->turns[activity->count++] = time;
}

/* When the strand's next turn after the one at `time` is; NANOS_MAX if it has none. */
static nanos next_turn(const struct analysis *analysis, struct activity *activity, thread_id thread,
                       nanos time)
{
    if (!activity->turns || (activity->at == activity->count && !activity->ended)) {
        struct cursor cursor = CURSOR(analysis->store, track_of_thread(thread));
        read_turns(activity, &cursor, time,
                   CLAMP(TURNS_HELD / analysis->program.threads.count, TURNS_MIN, TURNS_MAX));
        cursor_close(&cursor);
    }
    if (activity->at < activity->count)
        return activity->turns[activity->at++];
    free(activity->turns);
    activity->turns = NULL;
    return NANOS_MAX;
}

struct writer {
    struct slice_sink sink;
    uint32_t cpus;
    struct slice open;
};

static void close_slice(struct writer *writer)
{
    writer->open.state = (uint8_t)level_of((uint32_t)writer->open.active, writer->cpus);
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
    if (active != writer->open.active)
        close_slice(writer);
    writer->open.active = active;
    writer->open.end = time;
}

void concurrency_derive(const struct analysis *analysis)
{
    const struct program *program = &analysis->program;
    const size_t threads = program->threads.count;
    struct activity *activities = mem_alloc(threads, sizeof *activities);
    struct heap turns = {0}; /* when each may next turn active or inactive */
    for (uint32_t i = 0; i < threads; i++)
        heap_push(&turns, trace_thread(analysis->trace, program->threads.items[i])->start, i);

    struct track_writer *track = writer_open(analysis->store, false);
    struct writer writer = {
        writer_sink(track), program->key.cpus, {.start = program->start, .end = program->start}};
    uint32_t active = 0;
    for (size_t steps = 0; turns.count; steps++) {
        if (steps % 65536 == 0 &&
            !progress_step("Counting threads", writer.open.end - program->start,
                           program->end - program->start))
            break;
        struct activity *activity = &activities[turns.items->number];
        extend(&writer, active, turns.items->time);
        if (activity->turns) { /* else this is its birth */
            activity->active = !activity->active;
            active += activity->active ? 1 : UINT32_MAX;
        }
        const nanos next = next_turn(
            analysis, activity, program->threads.items[turns.items->number], turns.items->time);
        if (next == NANOS_MAX)
            heap_pop(&turns);
        else
            heap_delay_first(&turns, next);
    }
    extend(&writer, active, program->end); /* threads that end waiting take no last turn */
    close_slice(&writer);
    writer_close(track);
    for (size_t i = 0; i < threads; i++)
        free(activities[i].turns);
    VEC_FREE(&turns);
    free(activities);
}
