#include "model/segment.h"

#include <string.h>

#include "base/map.h"

/* The parts of one answer are not further apart than this among a job's segments, as a rule. Those
 * that are get joined later. */
#define RECENT_SEGMENTS 4
/* Totals tell apart this many pairs of a peer and a place. Later places count as none. */
#define TOTALS_WITH_PLACES 1024

const char *const SEGMENT_KIND_NAMES[] = {"work", "call", "limit", "network", "on-task"};

int segment_compare(const struct segment *a, const struct segment *b)
{
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    if (a->kind == SEGMENT_WORK && a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    if (a->end != b->end)
        return COMPARE(a->end, b->end);
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return COMPARE(a->peer, b->peer);
}

static int in_order(const void *left, const void *right)
{
    return segment_compare(left, right);
}

static int by_start(const void *left, const void *right)
{
    const struct segment *a = left;
    const struct segment *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : segment_compare(a, b);
}

/* This order puts next to each other the segments that may be one. */
static int by_likeness(const void *left, const void *right)
{
    const struct segment *a = left;
    const struct segment *b = right;
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    return a->peer != b->peer ? COMPARE(a->peer, b->peer) : by_start(a, b);
}

static bool are_one(const struct segment *earlier, const struct segment *later)
{
    const bool are_alike = earlier->kind == later->kind && earlier->thread == later->thread &&
                           earlier->peer == later->peer && earlier->wait == later->wait;
    if (!are_alike || earlier->total_time || later->total_time)
        return false;
    if (earlier->kind == SEGMENT_WORK)
        return earlier->start <= later->start && later->start <= earlier->end;
    return earlier->start == later->start;
}

static void join(struct segment *earlier, const struct segment *later)
{
    if (later->end >= earlier->end) {
        earlier->end = later->end;
        earlier->answerer = later->answerer;
    }
    earlier->inferred &= later->inferred;
}

void segments_put_in_order(struct segments *segments)
{
    if (segments->count < 2)
        return;
    VEC_SORT(segments, by_likeness);
    size_t kept = 0;
    VEC_EACH (segment, segments) {
        if (kept && are_one(&segments->items[kept - 1], segment))
            join(&segments->items[kept - 1], segment);
        else
            segments->items[kept++] = *segment;
    }
    segments->count = kept;
    VEC_SORT(segments, in_order);
}

static void add_to_totals(struct segments *totals, struct map *by_place, const struct segment *call)
{
    const bool is_known = map_get(by_place, call->peer, call->stack);
    const stack_id stack = is_known || totals->count < TOTALS_WITH_PLACES ? call->stack : 0;
    struct segment *total = MAP_ITEM(
        by_place, call->peer, stack, totals,
        (struct segment){
            .thread = call->thread, .peer = call->peer, .stack = stack, .kind = SEGMENT_CALL});
    const nanos time = call->total_time ? call->total_time : call->end - call->start;
    total->total_time = MIN(total->total_time + time, NANOS_MAX);
    total->count = (uint32_t)MIN((uint64_t)total->count + segment_calls(call), UINT32_MAX);
    total->inferred |= call->inferred;
}

/* Shares the time from `start` to `end` among the totals, in proportion to their calls' time. */
static void lay_end_to_end(struct segments *totals, nanos start, nanos end)
{
    double unplaced = 0;
    VEC_EACH (total, totals)
        unplaced += (double)total->total_time;
    VEC_EACH (total, totals) {
        const double share = MIN((double)total->total_time / MAX(unplaced, 1), 1);
        unplaced -= (double)total->total_time;
        total->start = start;
        total->end = start = MIN(start + (nanos)((double)(end - start) * share), end);
        total->total_time = MIN(total->total_time, total->end - total->start);
    }
}

/* Replaces the older half with a total for each peer and place that it called. Work that goes on
 * beyond that half is kept. */
static void total_older_half(struct segments *segments)
{
    struct segments totals = {0};
    struct map by_place = {0};
    VEC_SORT(segments, by_start);
    const size_t half = segments->count / 2;
    const nanos until = segments->items[half].start;
    nanos first_call = until;
    size_t kept = 0;
    for (size_t i = 0; i < half; i++) {
        const struct segment old = segments->items[i];
        if (old.kind == SEGMENT_CALL) {
            first_call = MIN(first_call, old.start);
            add_to_totals(&totals, &by_place, &old);
        } else if (old.end > until && kept < half / 4) {
            segments->items[kept++] = old;
        }
    }
    lay_end_to_end(&totals, first_call, until);
    VEC_EACH (total, &totals)
        if (total->total_time && kept < half / 2)
            segments->items[kept++] = *total;
    memmove(segments->items + kept, segments->items + half,
            (segments->count - half) * sizeof *segments->items);
    segments->count -= half - kept;
    VEC_FREE(&totals);
    map_free(&by_place);
}

void segments_add(struct segments *segments, const struct segment *segment)
{
    if (segment->end <= segment->start)
        return;
    for (size_t back = 1; back <= MIN(segments->count, RECENT_SEGMENTS); back++) {
        struct segment *recent = &segments->items[segments->count - back];
        if (are_one(recent, segment)) {
            join(recent, segment);
            return;
        }
    }
    if (segments->count == SEGMENTS_MAX)
        total_older_half(segments);
    VEC_PUSH(segments, *segment);
}
