/* How many of the program's threads are active at each moment: a merge of their tracks. */
#include "base/invariant.h"
#include "base/progress.h"
#include "base/tournament.h"
#include "db/writer.h"
#include "explain/analysis.h"
#include "explain/totals/totals.h"

/* How many changes are read ahead, for all threads together and for each. */
#define CHANGES_HELD ((size_t)1 << 21)
#define CHANGES_MIN 8
#define CHANGES_MAX 4096

/* The times at which a thread goes from inactive to active, or back. */
struct activity {
    nanos *changes; /* the next few; NULL before its start and after its end, to save memory */
    uint32_t count, at;
    bool active;
    bool ended; /* no changes follow these */
};

static void read_changes(struct activity *activity, struct cursor *cursor, nanos time, size_t room)
{
    if (!activity->changes)
        activity->changes = mem_alloc(room + 1, sizeof *activity->changes);
    activity->count = activity->at = 0;
    bool active = activity->active;
    const struct slice *slice = cursor_seek(cursor, time);
    for (; slice && activity->count < room; slice = cursor_next(cursor)) {
        activity->changes[activity->count] = slice->start;
        activity->count += state_is_active(slice->state) != active;
        active = state_is_active(slice->state);
        time = slice->end;
    }
    activity->ended = !slice;
    if (activity->ended && active)
        activity->changes[activity->count++] = time;
}

/* The thread's next change after the one at `time`; NANOS_MAX if it has none. */
static nanos take_next_change(const struct analysis *analysis, struct activity *activity,
                              thread_id thread, nanos time)
{
    INVARIANT(activity->at <= activity->count);
    const bool needs_more = activity->at == activity->count && !activity->ended;
    if (!activity->changes || needs_more) {
        struct cursor cursor = CURSOR(analysis->store, track_of_thread(thread));
        read_changes(
            activity, &cursor, time,
            CLAMP(CHANGES_HELD / analysis->program.threads.count, CHANGES_MIN, CHANGES_MAX));
        cursor_close(&cursor);
    }
    if (activity->at < activity->count)
        return activity->changes[activity->at++];
    free(activity->changes);
    activity->changes = NULL;
    return NANOS_MAX;
}

struct level_track {
    struct slice_sink sink;
    uint32_t cpus;
    const struct detail_stretches *detail;
    struct slice open;
};

/* Where a stretch was left out, the track has a gap: no thread is known to have been idle. */
static void send_detailed_parts(const struct level_track *levels)
{
    const struct detail_stretches *detail = levels->detail;
    struct slice part = levels->open;
    const size_t begun = VEC_COUNT_UP_TO(detail, start, part.start);
    for (size_t i = begun ? begun - 1 : 0;
         i < detail->count && detail->items[i].start < levels->open.end; i++) {
        if (detail->items[i].level != DETAIL_NONE)
            continue;
        part.end = detail->items[i].start;
        if (part.end > part.start)
            levels->sink.take(levels->sink.receiver, CONCURRENCY_TRACK, &part);
        part.start = part.since = MAX(part.start, detail->items[i].end);
    }
    part.end = levels->open.end;
    if (part.end > part.start)
        levels->sink.take(levels->sink.receiver, CONCURRENCY_TRACK, &part);
}

static void close_slice(struct level_track *levels)
{
    levels->open.state = (uint8_t)level_of((uint32_t)levels->open.active, levels->cpus);
    levels->open.since = levels->open.start;
    send_detailed_parts(levels);
    levels->open.start = levels->open.end;
}

/* There were `active` threads from the last call until `time`. */
static void extend(struct level_track *levels, uint32_t active, nanos time)
{
    if (time <= levels->open.end)
        return;
    if (active != levels->open.active)
        close_slice(levels);
    levels->open.active = active;
    levels->open.end = time;
}

void concurrency_derive(const struct analysis *analysis)
{
    const struct program *program = &analysis->program;
    const size_t threads = program->threads.count;
    struct activity *activities = mem_alloc(threads, sizeof *activities);
    nanos *starts = mem_alloc(threads, sizeof *starts);
    for (size_t i = 0; i < threads; i++)
        starts[i] = trace_thread(analysis->trace, program->threads.items[i])->start;
    struct tournament changes = tournament_new(starts, threads); /* when each next changes */
    const struct due *first = changes.nodes;
    free(starts);

    struct track_writer *track = writer_open(analysis->store, false);
    struct level_track levels = {writer_sink(track),
                                 program->key.cpus,
                                 &analysis->trace->detail,
                                 {.start = program->start, .end = program->start}};
    uint32_t active = 0;
    for (size_t steps = 0; first->time != NANOS_MAX; steps++) {
        if (steps % 65536 == 0 &&
            !progress_step("Counting threads", levels.open.end - program->start,
                           program->end - program->start))
            break;
        struct activity *activity = &activities[first->number];
        extend(&levels, active, first->time);
        if (activity->changes) { /* otherwise the thread only starts here */
            activity->active = !activity->active;
            active = activity->active ? active + 1 : active - 1;
            INVARIANT(active <= threads);
        }
        tournament_delay_winner(&changes, take_next_change(analysis, activity,
                                                           program->threads.items[first->number],
                                                           first->time));
    }
    extend(&levels, active, program->end); /* a thread that ends waiting has no last change */
    close_slice(&levels);
    writer_close(track);
    for (size_t i = 0; i < threads; i++)
        free(activities[i].changes);
    free(changes.nodes);
    free(activities);
}
