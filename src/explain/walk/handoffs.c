/* The waits that the path crosses are found from its crossings, and the others from the threads'
 * tracks. Looking for each wait among the crossings would take quadratic time, since with many
 * threads a wait spans a crossing of every other. */
#include "explain/walk/handoffs.h"

#include "base/progress.h"
#include "explain/sites/sites.h"
#include "explain/sites/whole_waits.h"

#define HANDOFFS_KEPT ((size_t)10000)
#define CROSSINGS_A_STEP 1024

struct search {
    const struct analysis *analysis;
    object_id object;
    nanos from, to;        /* cover all the waits that are wanted */
    struct handoffs waits; /* as if none were crossed */
    struct handoffs crossed;
};

static int by_cost(const void *left, const void *right)
{
    const struct handoff *a = left;
    const struct handoff *b = right;
    const nanos a_wait = a->wait.end - a->wait.since;
    const nanos b_wait = b->wait.end - b->wait.since;
    /* A server's critical path runs through idle threads. */
    if (a->at_work != b->at_work)
        return COMPARE(b->at_work, a->at_work);
    if (a->held_up != b->held_up)
        return COMPARE(b->held_up, a->held_up);
    if (a_wait != b_wait)
        return COMPARE(b_wait, a_wait);
    return a->wait.end != b->wait.end ? COMPARE(a->wait.end, b->wait.end)
                                      : COMPARE(a->wait.thread, b->wait.thread);
}

static void keep_costliest(struct handoffs *handoffs)
{
    VEC_SORT(&handoffs->ranked, by_cost);
    handoffs->ranked.count = MIN(handoffs->ranked.count, HANDOFFS_KEPT);
}

static void offer(struct handoffs *handoffs, const struct handoff *handoff)
{
    const bool has_dropped = handoffs->found++ >= 2 * (int64_t)HANDOFFS_KEPT;
    if (has_dropped && by_cost(handoff, &handoffs->ranked.items[HANDOFFS_KEPT - 1]) > 0)
        return;
    VEC_PUSH(&handoffs->ranked, *handoff);
    if (handoffs->ranked.count == 2 * HANDOFFS_KEPT)
        keep_costliest(handoffs);
}

/* `next` is the slice after the wait, or NULL. */
static struct handoff handoff_of(const struct analysis *analysis, thread_id thread,
                                 const struct slice *wait, const struct slice *next)
{
    struct handoff handoff = {.wait = *wait};
    handoff.wait.thread = thread;
    handoff.delay = next && next->state == STATE_WOKEN ? next->end - next->start : 0;
    if (analysis->diagnosis.lead == JOB_REQUEST && !sites_is_for_work(analysis, thread, wait))
        handoff.at_work = wait->end - wait->since;
    return handoff;
}

static bool is_wanted(const struct analysis *analysis, object_id object, thread_id thread,
                      const struct slice *slice)
{
    const struct filter *filter = &analysis->filter;
    const bool is_its_wait = slice->state == STATE_WAITING && (!object || slice->object == object);
    if (!is_its_wait || !filter_has_object(filter, slice->object))
        return false;
    if (!filter_has_thread(filter, thread) && !filter_has_thread(filter, slice->waker))
        return false;
    /* A part that timed out and was retried handed nothing over. */
    const bool retried = slice->flags & SLICE_TIMED_OUT && slice->waker;
    return !retried || whole_waits_last_part(analysis, thread, slice).end == slice->end;
}

static void find_in_thread(struct search *search, thread_id thread)
{
    const struct analysis *analysis = search->analysis;
    struct cursor cursor = CURSOR(analysis->store, track_of_thread(thread));
    const struct slice *slice = cursor_seek(&cursor, analysis->totals.start);
    while (slice && slice->start < analysis->totals.end) {
        const struct slice wait = *slice;
        slice = cursor_next(&cursor);
        if (!is_wanted(analysis, search->object, thread, &wait))
            continue;
        const struct handoff handoff = handoff_of(analysis, thread, &wait, slice);
        offer(&search->waits, &handoff);
        search->from = MIN(search->from, wait.start);
        search->to = MAX(search->to, wait.end);
    }
    cursor_close(&cursor);
}

/* Returns the end of the wait that was crossed. */
static nanos add_crossed(struct search *search, const struct slice *crossing)
{
    const struct analysis *analysis = search->analysis;
    const struct track track = track_of_thread(crossing->thread);
    struct slice wait;
    struct slice next;
    if (!store_slice_at(analysis->store, track, crossing->start - 1, &wait))
        return 0;
    if (wait.start < analysis->totals.end && wait.end > analysis->totals.start &&
        crossing->end > crossing->since &&
        is_wanted(analysis, search->object, crossing->thread, &wait)) {
        struct handoff handoff =
            handoff_of(analysis, crossing->thread, &wait,
                       store_slice_at(analysis->store, track, wait.end, &next) ? &next : NULL);
        handoff.held_up = crossing->end - crossing->since;
        offer(&search->crossed, &handoff);
    }
    return wait.end;
}

/* A wait that is crossed more than once counts by its first crossing. */
static void find_crossed(struct search *search)
{
    const struct analysis *analysis = search->analysis;
    nanos *done_until = mem_alloc(trace_thread_limit(analysis->trace), sizeof *done_until);
    struct cursor cursor = CURSOR(analysis->store, CROSSINGS_TRACK);
    size_t seen = 0;
    for (const struct slice *crossing = cursor_seek(&cursor, search->from);
         crossing && crossing->start <= search->to; crossing = cursor_next(&cursor)) {
        if (++seen % CROSSINGS_A_STEP == 0 &&
            !progress_step("Following the path", (uint64_t)(crossing->start - search->from),
                           (uint64_t)(search->to - search->from)))
            break;
        if (crossing->start > done_until[crossing->thread] &&
            (!search->object || crossing->object == search->object))
            done_until[crossing->thread] = add_crossed(search, crossing);
    }
    cursor_close(&cursor);
    free(done_until);
}

void handoffs_find(const struct analysis *analysis, object_id object, struct handoffs *handoffs)
{
    struct search search = {analysis, object, .from = NANOS_MAX};
    const size_t threads = analysis->program.timelines.count;
    for (size_t i = 0; i < threads && progress_step("Listing waits", i, threads); i++)
        find_in_thread(&search, analysis->program.timelines.items[i]);
    find_crossed(&search);

    /* If a crossed wait has been dropped, then enough others remain to outrank it here too. */
    struct map is_crossed = {0};
    *handoffs = search.crossed;
    handoffs->found = search.waits.found;
    VEC_EACH (handoff, &handoffs->ranked)
        map_put(&is_crossed, handoff->wait.thread, (uint64_t)handoff->wait.end, 1);
    VEC_EACH (handoff, &search.waits.ranked)
        if (!map_get(&is_crossed, handoff->wait.thread, (uint64_t)handoff->wait.end))
            VEC_PUSH(&handoffs->ranked, *handoff);
    keep_costliest(handoffs);
    map_free(&is_crossed);
    VEC_FREE(&search.waits.ranked);
}
