/* Sums within the filter: of the rollups that fit in the window, and of the slices between them. */
#include "explain/totals/totals.h"

#include "explain/totals/partial_totals.h"

#include "base/invariant.h"

struct builder {
    const struct analysis *analysis;
    const struct filter *filter;
    struct totals *totals;
    struct thread_total *threads; /* by id */
    struct object_total *objects; /* by id */
    bool *involved;               /* by thread id: it waited for or released a filtered object */
};

static void add_to(int64_t *sum, int64_t amount)
{
    *sum = MIN(*sum + amount, NANOS_MAX);
}

static void add_state(struct thread_total *total, const struct partial_total *part)
{
    add_to(&total->states[part->state], part->time);
    if (part->state == STATE_PREEMPTED) {
        add_to(&total->preemptions, part->count);
    } else if (part->state == STATE_RUNNING) {
        add_to(&total->switches, part->count);
    } else if (part->state == STATE_WOKEN) {
        add_to(&total->wakeups, part->count);
        total->slowest_wakeup = MAX(total->slowest_wakeup, part->longest);
    }
}

/* A longer wait that delays nobody must not lend its line to what the path waited for. */
static void offer_site(struct object_total *object, const struct partial_total *part, bool crossed)
{
    const bool is_better = crossed == object->crossed ? part->longest > object->longest : crossed;
    if (part->longest && is_better) {
        object->longest = part->longest;
        object->stack = part->stack;
        object->crossed = crossed;
    }
}

static void add_wait(struct builder *builder, const struct partial_total *part)
{
    struct object_total *object = &builder->objects[part->object];
    add_to(&object->waits, part->count);
    add_to(&object->wait, part->time);
    offer_site(object, part, false);
    add_to(&builder->threads[part->thread].waits, part->count);
    builder->involved[part->thread] = true;
}

static inline bool has_either_thread(const struct filter *filter,
                                     const struct partial_total *crossing)
{
    return filter_has_thread(filter, crossing->thread) ||
           filter_has_thread(filter, crossing->waker);
}

static void add(void *receiver, const struct partial_total *part)
{
    struct builder *builder = receiver;
    struct totals *totals = builder->totals;
    struct object_total *object = &builder->objects[part->object];
    const bool has_thread = filter_has_thread(builder->filter, part->thread);
    const bool has_object = filter_has_object(builder->filter, part->object);
    const bool passes = has_thread && has_object;
    if (part->kind == PARTIAL_TOTAL_STATE) {
        add_state(&builder->threads[part->thread], part);
    } else if (part->kind == PARTIAL_TOTAL_WAIT && passes) {
        add_wait(builder, part);
    } else if (part->kind == PARTIAL_TOTAL_RELEASE) {
        builder->involved[part->thread] |= has_object;
    } else if (part->kind == PARTIAL_TOTAL_ACTIVE) {
        while (totals->at_count.count <= part->active)
            VEC_PUSH(&totals->at_count, 0);
        add_to(&totals->at_count.items[part->active], part->time);
    } else if (part->kind == PARTIAL_TOTAL_PATH && passes) {
        add_to(&totals->path[part->path_part / BEHAVIOUR_COUNT][part->path_part % BEHAVIOUR_COUNT],
               part->time);
        add_to(&builder->threads[part->thread].path, part->time);
        add_to(&object->path, part->time);
    } else if (part->kind == PARTIAL_TOTAL_CROSSING && has_object &&
               has_either_thread(builder->filter, part)) {
        add_to(&object->held_up, part->time);
        offer_site(object, part, true);
        add_to(&object->transitions, part->count);
        add_to(&object->inferred, part->marks & CROSSING_INFERRED ? part->count : 0);
    }
}

static struct time_range range_of(struct builder *builder, nanos from, nanos to)
{
    return (struct time_range){builder->analysis,
                               builder->filter,
                               from,
                               to,
                               from == builder->totals->start,
                               to == builder->totals->end,
                               add,
                               builder};
}

static void scan_crossings(const struct time_range *range)
{
    const struct rollup *next = NULL;
    VEC_EACH (rollup, &range->analysis->rollups) {
        const bool is_as_early = !next || rollup->start == next->start;
        if (rollup->start >= range->to && is_as_early)
            next = rollup;
    }
    if (next)
        partial_totals_of_crossings(range, next->start,
                                    store_partial_totals(range->analysis->store, next));
    else
        partial_totals_of_crossings(range, NANOS_MAX, &(struct partial_totals){0});
}

static void add_slices(struct builder *builder, nanos from, nanos to)
{
    const struct time_range range = range_of(builder, from, to);
    partial_totals_of_threads(&range);
    partial_totals_of_path(&range);
    scan_crossings(&range);
}

static void add_rollup(struct builder *builder, const struct rollup *rollup)
{
    const struct filter *filter = builder->filter;
    const struct partial_totals *partial_totals =
        store_partial_totals(builder->analysis->store, rollup);
    /* The wait that a nested one's time went to may be one that the filter rejects. */
    bool recount = false;
    VEC_EACH (part, partial_totals) {
        const bool is_nested =
            part->kind == PARTIAL_TOTAL_CROSSING && part->marks & CROSSING_NESTED;
        if (filter->threads && is_nested)
            recount |= filter->threads[part->thread] || filter->threads[part->waker];
    }
    VEC_EACH (part, partial_totals)
        if (!recount || part->kind != PARTIAL_TOTAL_CROSSING)
            add(builder, part);
    const struct time_range range = range_of(builder, rollup->start, rollup->end);
    if (recount)
        scan_crossings(&range);
}

/* Slices that straddle the window's edges count too, and only a scan knows of them. */
static void add_window(struct builder *builder)
{
    const struct program *program = &builder->analysis->program;
    const struct totals *totals = builder->totals;
    const nanos earliest = totals->start == program->start ? totals->start : totals->start + 1;
    const nanos latest = totals->end == program->end ? totals->end : totals->end - 1;
    nanos time = totals->start;
    VEC_EACH (rollup, &builder->analysis->rollups) {
        const bool fits = rollup->start >= MAX(time, earliest) && rollup->end <= latest;
        if (!fits || rollup->end <= rollup->start)
            continue;
        if (time < rollup->start)
            add_slices(builder, time, rollup->start);
        add_rollup(builder, rollup);
        time = rollup->end;
    }
    INVARIANT(time <= totals->end);
    if (time < totals->end || time == totals->start)
        add_slices(builder, time, totals->end);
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

/* Total waiting misleads, since a lock can be waited for most and cost nothing. A lock also answers
 * for what its holders waited for. A join only repeats what its thread did, so it comes last. */
static int by_object_rank(const void *left, const void *right, void *trace)
{
    const struct object_total *a = left;
    const struct object_total *b = right;
    const struct object *first = trace_object(trace, a->object);
    const struct object *second = trace_object(trace, b->object);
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

static void rank_threads(struct builder *builder)
{
    const struct trace *trace = builder->analysis->trace;
    struct totals *totals = builder->totals;
    VEC_EACH (id, &builder->analysis->program.timelines) {
        const struct thread *thread = trace_thread(trace, *id);
        builder->threads[*id].thread = *id;
        const bool lives_in_window = thread->start <= totals->end && thread->end >= totals->start;
        const bool uses_objects = !builder->filter->objects || builder->involved[*id];
        if (filter_has_thread(builder->filter, *id) && lives_in_window && uses_objects)
            VEC_PUSH(&totals->threads, builder->threads[*id]);
    }
    VEC_SORT(&totals->threads, by_thread_rank);
}

/* In place, since there may be millions. */
static void rank_objects(struct builder *builder)
{
    const struct trace *trace = builder->analysis->trace;
    struct totals *totals = builder->totals;
    totals->objects.ranked = builder->objects;
    for (object_id id = 1; id < trace_object_limit(trace); id++) {
        struct object_total total = builder->objects[id];
        total.object = id;
        /* The window may hold only the later parts of a wait. */
        total.waits = MAX(total.waits, total.wait > 0);
        if (!total.waits && !total.path)
            continue;
        totals->objects.ranked[totals->objects.count++] = total;
        add_to(&totals->transitions, total.transitions);
        add_to(&totals->inferred, total.inferred);
    }
    qsort_r(totals->objects.ranked, totals->objects.count, sizeof *totals->objects.ranked,
            by_object_rank, (void *)trace);
}

/* The first object of a name is paired with the second, and each later one with the one before. */
static void find_namesakes(const struct trace *trace, struct totals *totals)
{
    struct object_total *ranked = totals->objects.ranked;
    VEC(uint32_t) last = {0}; /* by name id, 1 + a rank */
    for (uint32_t rank = 0; rank < totals->objects.count; rank++) {
        const name_id name = trace_object(trace, ranked[rank].object)->name;
        while (last.count <= name)
            VEC_PUSH(&last, 0);
        const uint32_t before = last.items[name];
        ranked[rank].namesake = before;
        if (before && !ranked[before - 1].namesake)
            ranked[before - 1].namesake = rank + 1;
        last.items[name] = rank + 1;
    }
    VEC_FREE(&last);
}

static void add_up_usage(const struct analysis *analysis, struct totals *totals)
{
    const bool whole =
        totals->start == analysis->program.start && totals->end == analysis->program.end;
    struct usage *usage = &totals->usage;
    VEC_EACH (total, &totals->threads) {
        const struct thread *thread = trace_thread(analysis->trace, total->thread);
        if (!program_counts(&analysis->program, analysis->trace, total->thread))
            continue;
        add_to(&usage->running, total->states[STATE_RUNNING]);
        add_to(&usage->user, whole ? thread->user : 0);
        add_to(&usage->system, whole ? thread->system : 0);
        add_to(&usage->unknown, total->states[STATE_UNKNOWN] / MICROSECOND);
        for (enum state state = 0; state < STATE_COUNT; state++)
            add_to(&usage->lived, total->states[state] / MICROSECOND);
    }
}

void totals_compute(const struct analysis *analysis, struct totals *totals)
{
    const struct program *program = &analysis->program;
    const struct trace *trace = analysis->trace;
    *totals = (struct totals){.start = CLAMP(analysis->filter.from, program->start, program->end)};
    totals->end = CLAMP(analysis->filter.to, totals->start, program->end);
    struct builder builder = {analysis,
                              &analysis->filter,
                              totals,
                              mem_alloc(trace_thread_limit(trace), sizeof *builder.threads),
                              mem_alloc(trace_object_limit(trace), sizeof *builder.objects),
                              mem_alloc(trace_thread_limit(trace), sizeof *builder.involved)};
    add_window(&builder);
    rank_threads(&builder);
    add_up_usage(analysis, totals);
    rank_objects(&builder);
    find_namesakes(trace, totals);
    free(builder.threads);
    free(builder.involved);
}
