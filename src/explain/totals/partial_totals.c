#include "explain/totals/partial_totals.h"

#include "base/invariant.h"
#include "base/progress.h"

static void give(const struct time_range *range, const struct partial_total *part)
{
    range->take(range->receiver, part);
}

/* A slice counts in the range where it begins, or in the window's first if it began earlier. */
static bool is_counted_in(const struct time_range *range, const struct slice *slice)
{
    return range->first || slice->start >= range->from;
}

/* A thread mostly waits for what it waited for last, and is released by the same thread. Such waits
 * are added up here, which is much quicker than giving each. */
struct like_waits {
    struct partial_total sum;
    thread_id waker;
    bool any;
};

static void give_waits(const struct time_range *range, const struct like_waits *waits)
{
    if (!waits->any)
        return;
    give(range, &waits->sum);
    give(range, &(struct partial_total){.kind = PARTIAL_TOTAL_RELEASE,
                                        .thread = waits->waker,
                                        .object = waits->sum.object});
}

static void add_wait(const struct time_range *range, struct like_waits *waits, thread_id thread,
                     const struct slice *wait)
{
    struct partial_total *sum = &waits->sum;
    if (!waits->any || wait->object != sum->object || wait->waker != waits->waker) {
        give_waits(range, waits);
        *waits = (struct like_waits){{.kind = PARTIAL_TOTAL_WAIT,
                                      .thread = thread,
                                      .object = wait->object,
                                      .stack = wait->stack},
                                     wait->waker,
                                     true};
    }
    sum->time += nanos_overlap(wait->start, wait->end, range->from, range->to);
    sum->count += is_counted_in(range, wait) && !(wait->flags & SLICE_RETRY);
    if (wait->stack && wait->end - wait->since > sum->longest) {
        sum->longest = wait->end - wait->since;
        sum->stack = wait->stack;
    }
}

/* One wait for a CPU is cut into parts where its CPU or its reason changes. */
static bool is_later_part(const struct slice *slice, enum state last_state)
{
    return state_wants_cpu(slice->state) && last_state == slice->state;
}

static void give_thread(const struct time_range *range, thread_id thread)
{
    struct partial_total states[STATE_COUNT] = {0};
    struct like_waits waits = {0};
    enum state last_state = STATE_COUNT;
    struct cursor cursor = CURSOR(range->analysis->store, track_of_thread(thread));
    /* The slice before a later range tells whether the range's first continues a wait for a CPU. */
    const struct slice *slice = cursor_seek(&cursor, range->first ? range->from : range->from - 1);
    if (slice && slice->end <= range->from) {
        last_state = slice->state;
        slice = cursor_next(&cursor);
    }
    for (; slice && slice->start < range->to; slice = cursor_next(&cursor)) {
        INVARIANT(slice->state < STATE_COUNT);
        struct partial_total *sum = &states[slice->state];
        const nanos time = nanos_overlap(slice->start, slice->end, range->from, range->to);
        sum->time += time;
        sum->count += is_counted_in(range, slice) && !is_later_part(slice, last_state);
        last_state = slice->state;
        sum->longest = MAX(sum->longest, slice->end - slice->start);
        if (slice->state == STATE_WAITING)
            add_wait(range, &waits, thread, slice);
    }
    give_waits(range, &waits);
    cursor_close(&cursor);
    for (enum state state = 0; state < STATE_COUNT; state++) {
        states[state].thread = thread;
        states[state].state = (uint8_t)state;
        if (states[state].longest)
            give(range, &states[state]);
    }
}

void partial_totals_of_threads(const struct time_range *range)
{
    const struct program *program = &range->analysis->program;
    for (size_t i = 0;
         i < program->timelines.count && progress_step("Adding up", i, program->timelines.count);
         i++) {
        const thread_id id = program->timelines.items[i];
        const struct thread *thread = trace_thread(range->analysis->trace, id);
        /* Only the waits of others show which objects a thread released. */
        const bool is_needed = filter_has_thread(range->filter, id) || range->filter->objects;
        const bool lives_in_range = thread->start < range->to && thread->end > range->from;
        if (is_needed && lives_in_range)
            give_thread(range, id);
    }
}

/* The path runs beside the concurrency track, so that each of its moments gets a level. */
void partial_totals_of_path(const struct time_range *range)
{
    VEC(nanos) at_count = {0};
    struct cursor levels = CURSOR(range->analysis->store, CONCURRENCY_TRACK);
    struct cursor path = CURSOR(range->analysis->store, PATH_TRACK);
    const struct slice *step = cursor_seek(&path, range->from);
    struct partial_total part = {.kind = PARTIAL_TOTAL_PATH};
    for (const struct slice *level = cursor_seek(&levels, range->from);
         level && level->start < range->to; level = cursor_next(&levels)) {
        const nanos from = MAX(level->start, range->from);
        const nanos to = MIN(level->end, range->to);
        while (at_count.count <= (size_t)level->active)
            VEC_PUSH(&at_count, 0);
        at_count.items[level->active] += to - from;
        for (; step && step->start < to; step = cursor_next(&path)) {
            const uint8_t path_part = (uint8_t)(level->state * BEHAVIOUR_COUNT + step->state);
            if (path_part != part.path_part || step->thread != part.thread ||
                step->object != part.object) {
                give(range, &part);
                part = (struct partial_total){.kind = PARTIAL_TOTAL_PATH,
                                              .path_part = path_part,
                                              .thread = step->thread,
                                              .object = step->object};
            }
            part.time += nanos_overlap(step->start, step->end, from, to);
            if (step->end > to)
                break;
        }
    }
    give(range, &part);
    for (uint32_t count = 0; count < at_count.count; count++)
        if (at_count.items[count])
            give(range, &(struct partial_total){.kind = PARTIAL_TOTAL_ACTIVE,
                                                .active = count,
                                                .time = at_count.items[count]});
    VEC_FREE(&at_count);
    cursor_close(&levels);
    cursor_close(&path);
}

/* `counted` says for each object how far back from the range's end it has been counted. */
static void give_crossing(const struct time_range *range, nanos *counted, const struct slice *wait)
{
    const struct filter *filter = range->filter;
    const bool has_either_thread =
        filter_has_thread(filter, wait->thread) || filter_has_thread(filter, wait->waker);
    if (wait->since >= range->to || !has_either_thread || !filter_has_object(filter, wait->object))
        return;
    const nanos count_before = range->last ? range->to + 1 : range->to;
    const bool ends_in_range = wait->start >= range->from && wait->start < count_before;
    nanos *back = &counted[wait->object];
    struct partial_total part = {
        .kind = PARTIAL_TOTAL_CROSSING,
        .thread = wait->thread,
        .waker = wait->waker,
        .object = wait->object,
        .stack = wait->stack,
        .longest = wait->stack ? wait->end - wait->since : 0,
        .time = nanos_overlap(wait->since, wait->end, range->from, range->to - *back),
        .count = wait->waker && ends_in_range};
    if (wait->flags & SLICE_INFERRED)
        part.marks |= CROSSING_INFERRED;
    if (part.time < nanos_overlap(wait->since, wait->end, range->from, range->to))
        part.marks |= CROSSING_NESTED;
    *back = MAX(*back, range->to - wait->since);
    give(range, &part);
    if (wait->since < range->from && wait->start >= range->from)
        give(range, &(struct partial_total){.kind = PARTIAL_TOTAL_OPEN,
                                            .began = wait->since,
                                            .woken = wait->start,
                                            .ran = wait->end,
                                            .thread = wait->thread,
                                            .waker = wait->waker,
                                            .object = wait->object,
                                            .stack = wait->stack,
                                            .marks = part.marks & CROSSING_INFERRED});
}

/* Whatever is charged to an object lies inside a wait for it that the path crosses, so the union
 * of those waits is its held-up time. Going backwards they end in order, and one mark for each
 * object is enough. */
void partial_totals_of_crossings(const struct time_range *range, nanos edge,
                                 const struct partial_totals *open)
{
    nanos *counted = mem_alloc(trace_object_limit(range->analysis->trace), sizeof *counted);
    VEC_EACH (wait, open)
        if (wait->kind == PARTIAL_TOTAL_OPEN)
            give_crossing(
                range, counted,
                &(struct slice){.since = wait->began,
                                .start = wait->woken,
                                .end = wait->ran,
                                .thread = wait->thread,
                                .waker = wait->waker,
                                .object = wait->object,
                                .stack = wait->stack,
                                .flags = wait->marks & CROSSING_INFERRED ? SLICE_INFERRED : 0});
    struct cursor cursor = CURSOR(range->analysis->store, CROSSINGS_TRACK);
    const nanos earliest_end = range->first ? range->from + 1 : range->from;
    for (const struct slice *wait = cursor_seek_or_last(&cursor, edge);
         wait && wait->end >= earliest_end; wait = cursor_previous(&cursor))
        if (wait->start < edge)
            give_crossing(range, counted, wait);
    cursor_close(&cursor);
    free(counted);
}
