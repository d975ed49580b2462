/* Sums within the filter: of the digests that fit in the window, and of the slices between them. */
#include "analysis/addends.h"

struct summer {
    const struct analysis *analysis;
    const struct filter *filter;
    struct totals *totals;
    struct thread_total *threads; /* by id */
    struct object_total *objects; /* by id */
    bool *involved;               /* by thread id: it waited for or released a filtered object */
};

static void add_to(int64_t *sum, int64_t amount)
{
    *sum = LESSER(*sum + amount, NANOS_MAX);
}

static void add_state(struct thread_total *total, const struct addend *addend)
{
    add_to(&total->states[addend->state], addend->time);
    if (addend->state == STATE_PREEMPTED) {
        add_to(&total->preemptions, addend->count);
    } else if (addend->state == STATE_RUNNING) {
        add_to(&total->switches, addend->count);
    } else if (addend->state == STATE_WOKEN) {
        add_to(&total->wakeups, addend->count);
        total->slowest_wakeup = GREATER(total->slowest_wakeup, addend->most);
    }
}

/* A longer wait that delays nobody must not lend its line to what the path waited for. */
static void offer_site(struct object_total *object, const struct addend *addend, bool crossed)
{
    if (addend->most && (crossed != object->crossed ? crossed : addend->most > object->longest)) {
        object->longest = addend->most;
        object->stack = addend->stack;
        object->crossed = crossed;
    }
}

static void add_wait(struct summer *summer, const struct addend *addend)
{
    struct object_total *object = &summer->objects[addend->object];
    add_to(&object->waits, addend->count);
    add_to(&object->wait, addend->time);
    offer_site(object, addend, false);
    add_to(&summer->threads[addend->thread].waits, addend->count);
    summer->involved[addend->thread] = true;
}

static void add(void *receiver, const struct addend *addend)
{
    struct summer *summer = receiver;
    struct totals *totals = summer->totals;
    struct object_total *object = &summer->objects[addend->object];
    const bool has_thread = filter_has_thread(summer->filter, addend->thread);
    const bool has_object = filter_has_object(summer->filter, addend->object);
    if (addend->kind == ADDEND_STATE) {
        add_state(&summer->threads[addend->thread], addend);
    } else if (addend->kind == ADDEND_WAIT && has_thread && has_object) {
        add_wait(summer, addend);
    } else if (addend->kind == ADDEND_RELEASE) {
        summer->involved[addend->thread] |= has_object;
    } else if (addend->kind == ADDEND_ACTIVE) {
        while (totals->at_count.count <= addend->thread)
            VEC_PUSH(&totals->at_count, 0);
        add_to(&totals->at_count.items[addend->thread], addend->time);
    } else if (addend->kind == ADDEND_PATH && has_thread && has_object) {
        add_to(&totals->path[addend->state / BEHAVIOUR_COUNT][addend->state % BEHAVIOUR_COUNT],
               addend->time);
        add_to(&summer->threads[addend->thread].path, addend->time);
        add_to(&object->path, addend->time);
    } else if (addend->kind == ADDEND_CROSSING && has_object &&
               (has_thread || filter_has_thread(summer->filter, addend->waker))) {
        add_to(&object->held_up, addend->time);
        offer_site(object, addend, true);
        add_to(&object->transitions, addend->count);
        add_to(&object->inferred, addend->state & CROSSING_INFERRED ? addend->count : 0);
    }
}

static struct piece piece_of(struct summer *summer, nanos from, nanos to)
{
    return (struct piece){summer->analysis,
                          summer->filter,
                          from,
                          to,
                          from == summer->totals->start,
                          to == summer->totals->end,
                          add,
                          summer};
}

static void scan_crossings(const struct piece *piece)
{
    const struct digest *next = NULL;
    VEC_EACH (digest, &piece->analysis->digests)
        if (digest->start >= piece->to && (!next || digest->start == next->start))
            next = digest;
    if (next)
        addends_of_crossings(piece, next->start, store_addends(piece->analysis->store, next));
    else
        addends_of_crossings(piece, NANOS_MAX, &(struct addends){0});
}

static void add_slices(struct summer *summer, nanos from, nanos to)
{
    const struct piece piece = piece_of(summer, from, to);
    addends_of_threads(&piece);
    addends_of_path(&piece);
    scan_crossings(&piece);
}

static void add_digest(struct summer *summer, const struct digest *digest)
{
    const struct filter *filter = summer->filter;
    const struct addends *addends = store_addends(summer->analysis->store, digest);
    /* The wait that a nested one's time went to may be one that the filter stops. */
    bool recount = false;
    VEC_EACH (addend, addends)
        recount |= filter->threads && addend->kind == ADDEND_CROSSING &&
                   addend->state & CROSSING_NESTED &&
                   (filter->threads[addend->thread] || filter->threads[addend->waker]);
    VEC_EACH (addend, addends)
        if (!recount || addend->kind != ADDEND_CROSSING)
            add(summer, addend);
    const struct piece piece = piece_of(summer, digest->start, digest->end);
    if (recount)
        scan_crossings(&piece);
}

/* Slices that straddle the window's edges count too, and only a scan knows of them. */
static void add_window(struct summer *summer)
{
    const struct program *program = &summer->analysis->program;
    const struct totals *totals = summer->totals;
    const nanos last = totals->end - (totals->end != program->end);
    nanos time = totals->start;
    VEC_EACH (digest, &summer->analysis->digests) {
        if (digest->start < time || digest->end > last || digest->end <= digest->start ||
            (digest->start == totals->start && totals->start != program->start))
            continue;
        if (time < digest->start)
            add_slices(summer, time, digest->start);
        add_digest(summer, digest);
        time = digest->end;
    }
    if (time < totals->end || time == totals->start)
        add_slices(summer, time, totals->end);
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
        /* The window may hold only the later parts of a wait. */
        summer->objects[id].waits =
            GREATER(summer->objects[id].waits, summer->objects[id].wait > 0);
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
    add_window(&summer);
    rank(&summer);
    free(summer.threads);
    free(summer.involved);
}
