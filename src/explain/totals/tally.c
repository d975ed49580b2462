#include "explain/totals/tally.h"

#include <assert.h>

#include "base/progress.h"

/* Between two reports of progress. */
#define SLICES_A_STEP 256

struct sum *tally_add(struct tally *tally, uint32_t scope, uint64_t key, nanos time,
                      struct link link)
{
    uint32_t number = map_get(&tally->by_key, scope, key);
    if (!number) {
        VEC_PUSH(&tally->sums, (struct sum){.scope = scope, .key = key, .link = link});
        number = (uint32_t)tally->sums.count;
        map_put(&tally->by_key, scope, key, number);
    }
    assert(tally->sums.items);
    struct sum *sum = &tally->sums.items[number - 1];
    if (time > sum->longest) {
        sum->longest = time;
        sum->link = link;
    }
    sum->time = MIN(sum->time + time, NANOS_MAX);
    sum->count++;
    return sum;
}

static int by_time(const void *left, const void *right)
{
    const struct sum *a = left;
    const struct sum *b = right;
    if (a->group_time != b->group_time)
        return COMPARE(b->group_time, a->group_time);
    const bool is_grouped = a->group_time != 0;
    const bool scope_decides = is_grouped || a->time == b->time;
    if (a->scope != b->scope && scope_decides)
        return COMPARE(a->scope, b->scope);
    return a->time != b->time ? COMPARE(b->time, a->time) : COMPARE(a->key, b->key);
}

nanos tally_rank(struct tally *tally, bool grouped)
{
    struct tally groups = {0};
    nanos whole = 0;
    VEC_EACH (sum, &tally->sums) {
        distribution_finish(&sum->distribution);
        whole = MIN(whole + sum->time, NANOS_MAX);
        if (grouped)
            tally_add(&groups, sum->scope, 0, sum->time, EVERYTHING);
    }
    VEC_EACH (sum, &tally->sums)
        sum->group_time = grouped ? tally_add(&groups, sum->scope, 0, 0, EVERYTHING)->time : 0;
    VEC_SORT(&tally->sums, by_time);
    tally_free(&groups);
    map_free(&tally->by_key);
    return whole;
}

void tally_free(struct tally *tally)
{
    VEC_FREE(&tally->sums);
    map_free(&tally->by_key);
}

/* The track is one of `count` that are read, after `before` others. False once cancelled. */
static bool scan_one_of(const struct analysis *analysis, struct track track, size_t before,
                        size_t count, slice_visitor *visit, void *context)
{
    const struct totals *totals = &analysis->totals;
    const double window = (double)MAX(totals->end - totals->start, 1);
    struct cursor cursor = CURSOR(analysis->store, track);
    bool going = true;
    size_t seen = 0;
    for (const struct slice *slice = cursor_seek(&cursor, totals->start);
         slice && slice->start < totals->end && going; slice = cursor_next(&cursor)) {
        visit(context, track.owner, slice,
              nanos_overlap(slice->start, slice->end, totals->start, totals->end));
        if (seen++ % SLICES_A_STEP)
            continue;
        const double done = (double)before + (double)MAX(slice->start - totals->start, 0) / window;
        going = progress_step("Adding up", (uint64_t)(100 * done), 100 * count);
    }
    cursor_close(&cursor);
    return going;
}

void scan_track(const struct analysis *analysis, struct track track, slice_visitor *visit,
                void *context)
{
    scan_one_of(analysis, track, 0, 1, visit, context);
}

bool scan_wants_thread(const struct analysis *analysis, struct link about, thread_id thread)
{
    return about.thread ? thread == about.thread : filter_has_thread(&analysis->filter, thread);
}

/* A task's samples are its carriers' too, so they count only if those are not asked for. */
static bool wants_track(const struct analysis *analysis, struct link about, struct track track)
{
    const struct trace *trace = analysis->trace;
    const struct filter *filter = &analysis->filter;
    const bool is_copy =
        track.kind == TRACK_SAMPLES && !program_counts(&analysis->program, trace, track.owner);
    const thread_id main = trace_process(trace, trace_thread(trace, track.owner)->process)->main;
    const bool may_count_twice = is_copy && !about.thread && filter_has_thread(filter, main);
    return !may_count_twice && scan_wants_thread(analysis, about, track.owner);
}

void scan_threads(const struct analysis *analysis, struct link about, enum track_kind kind,
                  slice_visitor *visit, void *context)
{
    size_t count = 0;
    size_t done = 0;
    VEC_EACH (id, &analysis->program.timelines)
        count += wants_track(analysis, about, (struct track){kind, *id});
    VEC_EACH (id, &analysis->program.timelines) {
        if (!wants_track(analysis, about, (struct track){kind, *id}))
            continue;
        if (!scan_one_of(analysis, (struct track){kind, *id}, done++, count, visit, context))
            return;
    }
}

bool scan_wants_wait(const struct analysis *analysis, struct link about, const struct slice *slice)
{
    if (slice->state != STATE_WAITING)
        return false;
    return about.object ? slice->object == about.object
                        : filter_has_object(&analysis->filter, slice->object);
}
