#include "analysis/walk/handoffs.h"

#include "analysis/walk/whole_waits.h"
#include "base/progress.h"

#define HANDOFFS_KEPT ((size_t)10000)

static int by_cost(const void *left, const void *right)
{
    const struct handoff *a = left;
    const struct handoff *b = right;
    const nanos a_wait = a->wait.end - a->wait.since;
    const nanos b_wait = b->wait.end - b->wait.since;
    if (a->held_up != b->held_up)
        return COMPARE(b->held_up, a->held_up);
    return a_wait != b_wait ? COMPARE(b_wait, a_wait) : COMPARE(a->wait.end, b->wait.end);
}

static void keep_costliest(struct handoffs *handoffs)
{
    VEC_SORT(&handoffs->ranked, by_cost);
    handoffs->ranked.count = MIN(handoffs->ranked.count, HANDOFFS_KEPT);
}

static nanos held_up_by(struct cursor *crossings, const struct slice *wait)
{
    for (const struct slice *crossing = cursor_seek(crossings, wait->start);
         crossing && crossing->start <= wait->end; crossing = cursor_next(crossings))
        if (crossing->thread == wait->thread && crossing->start > wait->start)
            return crossing->end - crossing->since;
    return 0;
}

static bool is_wanted(const struct analysis *analysis, object_id object, thread_id thread,
                      const struct slice *slice)
{
    const struct filter *filter = &analysis->filter;
    /* A part that timed out and was retried handed nothing over. */
    const bool retried = slice->flags & SLICE_TIMED_OUT && slice->waker;
    return slice->state == STATE_WAITING && (!object || slice->object == object) &&
           filter_has_object(filter, slice->object) &&
           (filter_has_thread(filter, thread) || filter_has_thread(filter, slice->waker)) &&
           (!retried || whole_waits_last_part(analysis, thread, slice).end == slice->end);
}

static void find_in_thread(const struct analysis *analysis, object_id object, thread_id thread,
                           struct handoffs *handoffs)
{
    struct cursor cursor = CURSOR(analysis->store, track_of_thread(thread));
    struct cursor crossings = CURSOR(analysis->store, CROSSINGS_TRACK);
    const struct slice *slice = cursor_seek(&cursor, analysis->totals.start);
    while (slice && slice->start < analysis->totals.end) {
        const bool wanted = is_wanted(analysis, object, thread, slice);
        struct handoff handoff = {.wait = *slice};
        slice = cursor_next(&cursor);
        if (!wanted)
            continue;
        handoff.wait.thread = thread;
        handoff.delay = slice && slice->state == STATE_WOKEN ? slice->end - slice->start : 0;
        handoff.held_up = held_up_by(&crossings, &handoff.wait);
        handoffs->found++;
        VEC_PUSH(&handoffs->ranked, handoff);
        if (handoffs->ranked.count == 2 * HANDOFFS_KEPT)
            keep_costliest(handoffs);
    }
    cursor_close(&cursor);
    cursor_close(&crossings);
}

void handoffs_find(const struct analysis *analysis, object_id object, struct handoffs *handoffs)
{
    *handoffs = (struct handoffs){0};
    const size_t threads = analysis->program.threads.count;
    for (size_t i = 0; i < threads && progress_step("Listing waits", i, threads); i++)
        find_in_thread(analysis, object, analysis->program.threads.items[i], handoffs);
    keep_costliest(handoffs);
}
