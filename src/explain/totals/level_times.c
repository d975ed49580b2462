#include "explain/totals/level_times.h"

#include "base/invariant.h"

bool level_times_advance(struct level_times *times, const struct analysis *analysis, size_t changes)
{
    const struct totals *totals = &analysis->totals;
    struct cursor cursor = CURSOR(analysis->store, CONCURRENCY_TRACK);
    struct level_change change = {.at = MAX(times->to, totals->start)};
    times->from = change.at;
    times->changes.count = 0;
    for (const struct slice *slice = cursor_seek(&cursor, change.at);
         slice && change.at < totals->end; slice = cursor_next(&cursor)) {
        change.level = (enum level)slice->state;
        if (!times->changes.count || VEC_LAST(&times->changes)->level != change.level) {
            if (times->changes.count == changes)
                break;
            VEC_PUSH(&times->changes, change);
        }
        const nanos end = CLAMP(slice->end, change.at, totals->end);
        change.before[change.level] += end - change.at;
        change.at = end;
    }
    cursor_close(&cursor);
    times->to = change.at;
    return times->from < times->to;
}

/* Adds or subtracts the times from the part's start until `time`. */
static void add_until(const struct level_times *times, nanos time, int sign, nanos *sums)
{
    INVARIANT(times->changes.count && times->changes.items->at == times->from);
    time = CLAMP(time, times->from, times->to);
    const struct level_change *change =
        &times->changes.items[VEC_COUNT_UP_TO(&times->changes, at, time) - 1];
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        sums[level] += sign * change->before[level];
    sums[change->level] += sign * (time - change->at);
}

void level_times_add(const struct level_times *times, nanos from, nanos to, nanos *sums)
{
    add_until(times, from, -1, sums);
    add_until(times, to, 1, sums);
}

void level_times_free(struct level_times *times)
{
    VEC_FREE(&times->changes);
}
