/* Sums over the tracks, within the filter. */
#include <string.h>

#include "analysis/analysis.h"
#include "base/progress.h"

struct summer {
    const struct analysis *analysis;
    const struct filter *filter;
    struct totals *totals;
    struct thread_total *threads; /* by id */
    struct object_total *objects; /* by id */
    bool *involved;               /* by thread id: it waited for or released a filtered object */
};

static nanos clipped(const struct summer *summer, const struct slice *slice)
{
    return nanos_overlap(slice->start, slice->end, summer->totals->start, summer->totals->end);
}

static void sum_wait(struct summer *summer, thread_id thread, const struct slice *wait)
{
    if (!filter_has_object(summer->filter, wait->object))
        return;
    struct object_total *object = &summer->objects[wait->object];
    const bool counts = !(wait->flags & SLICE_RETRY) || object->waits == 0;
    object->waits += counts;
    object->wait += clipped(summer, wait);
    if (wait->stack && wait->end - wait->since > object->longest) {
        object->longest = wait->end - wait->since;
        object->stack = wait->stack;
    }
    summer->threads[thread].waits += counts;
    summer->involved[thread] = summer->involved[wait->waker] = true;
}

static void sum_thread(struct summer *summer, thread_id thread)
{
    struct thread_total *total = &summer->threads[thread];
    struct cursor cursor = CURSOR(summer->analysis->store, track_of_thread(thread));
    for (const struct slice *slice = cursor_seek(&cursor, summer->totals->start);
         slice && slice->start < summer->totals->end; slice = cursor_next(&cursor)) {
        total->states[slice->state] += clipped(summer, slice);
        total->preemptions += slice->state == STATE_PREEMPTED;
        total->switches += slice->state == STATE_RUNNING;
        total->wakeups += slice->state == STATE_WOKEN;
        if (slice->state == STATE_WOKEN)
            total->slowest_wakeup = GREATER(total->slowest_wakeup, slice->end - slice->start);
        if (slice->state == STATE_WAITING)
            sum_wait(summer, thread, slice);
    }
    cursor_close(&cursor);
}

static bool step_passes(const struct summer *summer, const struct slice *step)
{
    return filter_has_thread(summer->filter, step->thread) &&
           filter_has_object(summer->filter, step->object);
}

/* The path runs beside the concurrency track, so that each of its moments gets a level. */
static void sum_levels_and_path(struct summer *summer)
{
    struct totals *totals = summer->totals;
    struct cursor levels = CURSOR(summer->analysis->store, CONCURRENCY_TRACK);
    struct cursor path = CURSOR(summer->analysis->store, PATH_TRACK);
    const struct slice *step = cursor_seek(&path, totals->start);
    for (const struct slice *level = cursor_seek(&levels, totals->start);
         level && level->start < totals->end; level = cursor_next(&levels)) {
        const nanos from = GREATER(level->start, totals->start);
        const nanos to = LESSER(level->end, totals->end);
        while (totals->at_count.count <= (size_t)level->count)
            VEC_PUSH(&totals->at_count, 0);
        totals->at_count.items[level->count] += to - from;
        for (; step && step->start < to; step = cursor_next(&path)) {
            const nanos time =
                step_passes(summer, step) ? nanos_overlap(step->start, step->end, from, to) : 0;
            totals->path[level->state][step->state] += time;
            summer->threads[step->thread].path += time;
            summer->objects[step->object].path += time;
            if (step->end > to)
                break;
        }
    }
    cursor_close(&levels);
    cursor_close(&path);
}

/* Whatever is charged to an object lies inside a wait for it that the path crosses, so the union
 * of those waits is its held-up time. Going backwards they end in order, and one mark for each
 * object is enough. A wait that ends after the window may still reach into it. */
static void sum_crossings(struct summer *summer)
{
    const struct totals *totals = summer->totals;
    nanos *counted = mem_alloc(summer->analysis->trace->objects.count, sizeof *counted);
    struct cursor cursor = CURSOR(summer->analysis->store, CROSSINGS_TRACK);
    for (const struct slice *wait = cursor_seek_or_last(&cursor, NANOS_MAX);
         wait && wait->end > totals->start; wait = cursor_previous(&cursor)) {
        if (wait->since >= totals->end || !filter_has_object(summer->filter, wait->object) ||
            !(filter_has_thread(summer->filter, wait->thread) ||
              filter_has_thread(summer->filter, wait->waker)))
            continue;
        struct object_total *object = &summer->objects[wait->object];
        nanos *back = &counted[wait->object]; /* how far back from the end it has been counted */
        object->held_up +=
            nanos_overlap(wait->since, wait->end, totals->start, totals->end - *back);
        *back = GREATER(*back, totals->end - wait->since);
        if (wait->waker && wait->start >= totals->start && wait->start <= totals->end) {
            object->transitions++;
            object->inferred += (wait->flags & SLICE_INFERRED) != 0;
        }
    }
    cursor_close(&cursor);
    free(counted);
}

static int by_thread_rank(const void *left, const void *right)
{
    const struct thread_total *a = left;
    const struct thread_total *b = right;
    if (a->path != b->path)
        return COMPARE(b->path, a->path);
    if (a->states[STATE_RUNNING] != b->states[STATE_RUNNING])
        return COMPARE(b->states[STATE_RUNNING], a->states[STATE_RUNNING]);
    return COMPARE(a->thread, b->thread);
}

static int by_object_rank(const void *left, const void *right, void *trace)
{
    const struct object_total *a = left;
    const struct object_total *b = right;
    const struct object *first = &((const struct trace *)trace)->objects.items[a->object];
    const struct object *second = &((const struct trace *)trace)->objects.items[b->object];
    const nanos a_cost = object_is_lock(first) ? a->held_up : a->path;
    const nanos b_cost = object_is_lock(second) ? b->held_up : b->path;
    if (object_is_join(first) != object_is_join(second))
        return COMPARE(object_is_join(first), object_is_join(second));
    if (a_cost != b_cost)
        return COMPARE(b_cost, a_cost);
    if (object_is_lock(first) != object_is_lock(second))
        return COMPARE(object_is_lock(second), object_is_lock(first));
    return a->wait != b->wait ? COMPARE(b->wait, a->wait) : COMPARE(a->object, b->object);
}

static void rank(struct summer *summer)
{
    const struct trace *trace = summer->analysis->trace;
    struct totals *totals = summer->totals;
    VEC_EACH (id, &summer->analysis->program.threads) {
        const struct thread *thread = &trace->threads.items[*id];
        summer->threads[*id].thread = *id;
        if (filter_has_thread(summer->filter, *id) && thread->start <= totals->end &&
            thread->end >= totals->start && (!summer->filter->objects || summer->involved[*id]))
            VEC_PUSH(&totals->threads, summer->threads[*id]);
    }
    VEC_SORT(&totals->threads, by_thread_rank);

    /* In place: there may be a million. */
    totals->objects.items = summer->objects;
    totals->objects.capacity = trace->objects.count;
    for (object_id id = 1; id < trace->objects.count; id++) {
        summer->objects[id].object = id;
        if (summer->objects[id].waits || summer->objects[id].path)
            totals->objects.items[totals->objects.count++] = summer->objects[id];
    }
    qsort_r(totals->objects.items, totals->objects.count, sizeof *totals->objects.items,
            by_object_rank, (void *)trace);
}

void totals_compute(const struct analysis *analysis, struct totals *totals)
{
    const struct program *program = &analysis->program;
    const struct trace *trace = analysis->trace;
    *totals = (struct totals){.start = CLAMP(analysis->filter.from, program->start, program->end)};
    totals->end = CLAMP(analysis->filter.to, totals->start, program->end);
    struct summer summer = {analysis,
                            &analysis->filter,
                            totals,
                            mem_alloc(trace->threads.count, sizeof *summer.threads),
                            mem_alloc(trace->objects.count, sizeof *summer.objects),
                            mem_alloc(trace->threads.count, sizeof *summer.involved)};
    for (size_t i = 0; i < program->threads.count; i++) {
        if (!progress_step("Adding up", i, program->threads.count))
            break;
        if (filter_has_thread(summer.filter, program->threads.items[i]))
            sum_thread(&summer, program->threads.items[i]);
    }
    sum_levels_and_path(&summer);
    sum_crossings(&summer);
    rank(&summer);
    free(summer.threads);
    free(summer.involved);
}
