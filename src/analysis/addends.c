#include "analysis/addends.h"

#include "base/progress.h"

static void give(const struct piece *piece, struct addend addend)
{
    piece->take(piece->receiver, &addend);
}

static void give_wait(const struct piece *piece, thread_id thread, const struct slice *wait,
                      nanos time, bool counts)
{
    give(piece, (struct addend){.kind = ADDEND_WAIT,
                                .thread = thread,
                                .object = wait->object,
                                .time = time,
                                .count = counts && !(wait->flags & SLICE_RETRY),
                                .most = wait->stack ? wait->end - wait->since : 0,
                                .stack = wait->stack});
    give(piece,
         (struct addend){.kind = ADDEND_RELEASE, .thread = wait->waker, .object = wait->object});
}

static void give_thread(const struct piece *piece, thread_id thread)
{
    struct addend states[STATE_COUNT] = {0};
    struct cursor cursor = CURSOR(piece->analysis->store, track_of_thread(thread));
    for (const struct slice *slice = cursor_seek(&cursor, piece->from);
         slice && slice->start < piece->to; slice = cursor_next(&cursor)) {
        struct addend *sum = &states[slice->state];
        const nanos time = nanos_overlap(slice->start, slice->end, piece->from, piece->to);
        const bool counts = piece->first || slice->start >= piece->from;
        sum->time += time;
        sum->count += counts;
        sum->most = GREATER(sum->most, slice->end - slice->start);
        if (slice->state == STATE_WAITING)
            give_wait(piece, thread, slice, time, counts);
    }
    cursor_close(&cursor);
    for (enum state state = 0; state < STATE_COUNT; state++) {
        states[state].thread = thread;
        states[state].state = (uint8_t)state;
        if (states[state].most)
            give(piece, states[state]);
    }
}

void addends_of_threads(const struct piece *piece)
{
    const struct program *program = &piece->analysis->program;
    for (size_t i = 0;
         i < program->threads.count && progress_step("Adding up", i, program->threads.count); i++) {
        const thread_id id = program->threads.items[i];
        const struct thread *thread = &piece->analysis->trace->threads.items[id];
        /* Only the waits of others show which objects a thread released. */
        if ((filter_has_thread(piece->filter, id) || piece->filter->objects) &&
            thread->start < piece->to && thread->end > piece->from)
            give_thread(piece, id);
    }
}

/* The path runs beside the concurrency track, so that each of its moments gets a level. */
void addends_of_path(const struct piece *piece)
{
    VEC(nanos) at_count = {0};
    struct cursor levels = CURSOR(piece->analysis->store, CONCURRENCY_TRACK);
    struct cursor path = CURSOR(piece->analysis->store, PATH_TRACK);
    const struct slice *step = cursor_seek(&path, piece->from);
    struct addend part = {.kind = ADDEND_PATH};
    for (const struct slice *level = cursor_seek(&levels, piece->from);
         level && level->start < piece->to; level = cursor_next(&levels)) {
        const nanos from = GREATER(level->start, piece->from);
        const nanos to = LESSER(level->end, piece->to);
        while (at_count.count <= (size_t)level->count)
            VEC_PUSH(&at_count, 0);
        at_count.items[level->count] += to - from;
        for (; step && step->start < to; step = cursor_next(&path)) {
            const uint8_t state = (uint8_t)(level->state * BEHAVIOUR_COUNT + step->state);
            if (state != part.state || step->thread != part.thread || step->object != part.object) {
                give(piece, part);
                part = (struct addend){.kind = ADDEND_PATH,
                                       .state = state,
                                       .thread = step->thread,
                                       .object = step->object};
            }
            part.time += nanos_overlap(step->start, step->end, from, to);
            if (step->end > to)
                break;
        }
    }
    give(piece, part);
    for (uint32_t count = 0; count < at_count.count; count++)
        if (at_count.items[count])
            give(piece, (struct addend){
                            .kind = ADDEND_ACTIVE, .thread = count, .time = at_count.items[count]});
    VEC_FREE(&at_count);
    cursor_close(&levels);
    cursor_close(&path);
}

/* `counted` says for each object how far back from the piece's end it has been counted. */
static void give_crossing(const struct piece *piece, nanos *counted, const struct slice *wait)
{
    const struct filter *filter = piece->filter;
    if (wait->since >= piece->to || !filter_has_object(filter, wait->object) ||
        !(filter_has_thread(filter, wait->thread) || filter_has_thread(filter, wait->waker)))
        return;
    nanos *back = &counted[wait->object];
    struct addend addend = {
        .kind = ADDEND_CROSSING,
        .thread = wait->thread,
        .waker = wait->waker,
        .object = wait->object,
        .stack = wait->stack,
        .most = wait->stack ? wait->end - wait->since : 0,
        .time = nanos_overlap(wait->since, wait->end, piece->from, piece->to - *back),
        .count =
            wait->waker && wait->start >= piece->from && wait->start < piece->to + piece->last};
    if (wait->flags & SLICE_INFERRED)
        addend.state |= CROSSING_INFERRED;
    if (addend.time < nanos_overlap(wait->since, wait->end, piece->from, piece->to))
        addend.state |= CROSSING_NESTED;
    *back = GREATER(*back, piece->to - wait->since);
    give(piece, addend);
    if (wait->since < piece->from && wait->start >= piece->from)
        give(piece, (struct addend){wait->since, wait->end, wait->start, wait->thread, wait->waker,
                                    wait->object, wait->stack, .kind = ADDEND_OPEN,
                                    .state = wait->flags & SLICE_INFERRED});
}

/* Whatever is charged to an object lies inside a wait for it that the path crosses, so the union
 * of those waits is its held-up time. Going backwards they end in order, and one mark for each
 * object is enough. */
void addends_of_crossings(const struct piece *piece, nanos edge, const struct addends *open)
{
    nanos *counted = mem_alloc(piece->analysis->trace->objects.count, sizeof *counted);
    VEC_EACH (wait, open)
        if (wait->kind == ADDEND_OPEN)
            give_crossing(piece, counted,
                          &(struct slice){wait->count, wait->most, wait->time,
                                          .thread = wait->thread, .waker = wait->waker,
                                          .object = wait->object, .stack = wait->stack,
                                          .flags = wait->state});
    struct cursor cursor = CURSOR(piece->analysis->store, CROSSINGS_TRACK);
    for (const struct slice *wait = cursor_seek_or_last(&cursor, edge);
         wait && wait->end + !piece->first > piece->from; wait = cursor_previous(&cursor))
        if (wait->start < edge)
            give_crossing(piece, counted, wait);
    cursor_close(&cursor);
    free(counted);
}
