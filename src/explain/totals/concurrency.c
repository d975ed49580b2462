/* How many of the program's threads are active at each moment, and how many of those only want a
 * CPU: a merge of their tracks. */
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

enum __attribute__((packed)) demand {
    DEMAND_NONE,
    DEMAND_UNMET, /* it wants a CPU */
    DEMAND_MET,
    DEMAND_COUNT,
};

/* The times at which a thread's demand for a CPU changes. */
struct activity {
    nanos *changes; /* the next few; NULL before its start and after its end, to save memory */
    enum demand *demands; /* from each of them on; in the same allocation */
    uint32_t count, at;
    enum demand demand;
    bool ended; /* no changes follow these */
};

static enum demand demand_in(const struct slice *slice)
{
    static const enum demand DEMANDS[SLICE_STATES] = {[STATE_RUNNING] = DEMAND_MET,
                                                      [STATE_WOKEN] = DEMAND_UNMET,
                                                      [STATE_PREEMPTED] = DEMAND_UNMET};
    return DEMANDS[slice->state];
}

static void read_changes(struct activity *activity, struct cursor *cursor, nanos time, size_t room)
{
    if (!activity->changes) {
        activity->changes = mem_alloc(room + 1, sizeof(nanos) + sizeof(enum demand));
        activity->demands = (enum demand *)(activity->changes + room + 1);
    }
    activity->count = activity->at = 0;
    enum demand demand = activity->demand;
    const struct slice *slice = cursor_seek(cursor, time);
    for (; slice && activity->count < room; slice = cursor_next(cursor)) {
        activity->changes[activity->count] = slice->start;
        activity->demands[activity->count] = demand_in(slice);
        activity->count += demand_in(slice) != demand;
        demand = demand_in(slice);
        time = slice->end;
    }
    activity->ended = !slice;
    if (activity->ended && demand) {
        activity->demands[activity->count] = DEMAND_NONE;
        activity->changes[activity->count++] = time;
    }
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
    struct track track;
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
            levels->sink.take(levels->sink.receiver, levels->track, &part);
        part.start = part.since = MAX(part.start, detail->items[i].end);
    }
    part.end = levels->open.end;
    if (part.end > part.start)
        levels->sink.take(levels->sink.receiver, levels->track, &part);
}

static void close_slice(struct level_track *levels)
{
    levels->open.state = (uint8_t)level_of((uint32_t)levels->open.active, levels->cpus);
    levels->open.since = levels->open.start;
    const bool keeps_idle_time = levels->track.owner == CONCURRENCY_TRACK.owner;
    if (levels->open.active || keeps_idle_time)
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
                                 CONCURRENCY_TRACK,
                                 program->key.cpus,
                                 &analysis->trace->detail,
                                 {.start = program->start, .end = program->start}};
    struct level_track runnable = levels;
    runnable.track = RUNNABLE_TRACK;
    uint32_t counts[DEMAND_COUNT] = {[DEMAND_NONE] = (uint32_t)threads};
    for (size_t steps = 0; first->time != NANOS_MAX; steps++) {
        if (steps % 65536 == 0 &&
            !progress_step("Counting threads", levels.open.end - program->start,
                           program->end - program->start))
            break;
        struct activity *activity = &activities[first->number];
        extend(&levels, counts[DEMAND_MET] + counts[DEMAND_UNMET], first->time);
        extend(&runnable, counts[DEMAND_UNMET], first->time);
        if (activity->changes) { /* otherwise the thread only starts here */
            INVARIANT(counts[activity->demand] > 0);
            counts[activity->demand]--;
            activity->demand = activity->demands[activity->at - 1];
            counts[activity->demand]++;
        }
        tournament_delay_winner(&changes, take_next_change(analysis, activity,
                                                           program->threads.items[first->number],
                                                           first->time));
    }
    /* A thread that ends waiting has no last change. */
    extend(&levels, counts[DEMAND_MET] + counts[DEMAND_UNMET], program->end);
    close_slice(&levels);
    close_slice(&runnable);
    writer_close(track);
    for (size_t i = 0; i < threads; i++)
        free(activities[i].changes);
    free(changes.nodes);
    free(activities);
}
