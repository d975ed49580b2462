#include "explain/findings/herds.h"

#include "explain/sites/sites.h"
#include "explain/thresholds.h"
#include "explain/totals/tally.h"

/* With fewer threads to a call, waking them costs about what any hand-over does. */
#define HERD_MIN 3

/* The waits for one object that threads ended, and what the woken did until they waited there
 * again.
 */
struct wakes {
    const struct analysis *analysis;
    object_id object;
    int64_t woken, calls, in_vain, waiters;
    struct tally wakers; /* by stack */
    thread_id last_waiter;
    thread_id thread; /* whose slices are being read */
    nanos ran;        /* since it was last woken there; negative before the first time */
};

static void add_slice(void *context, thread_id thread, const struct slice *slice, nanos time)
{
    struct wakes *wakes = context;
    if (thread != wakes->thread)
        wakes->ran = -1;
    wakes->thread = thread;
    if (slice->state == STATE_RUNNING && wakes->ran >= 0)
        wakes->ran += time;
    if (slice->state != STATE_WAITING || slice->object != wakes->object)
        return;
    wakes->waiters += thread != wakes->last_waiter;
    wakes->last_waiter = thread;
    wakes->in_vain += wakes->ran >= 0 && wakes->ran < TINY_TASK;
    wakes->ran = slice->waker ? 0 : -1;
    wakes->woken += slice->waker != 0;
    wakes->calls += slice->waker && !(slice->flags & SLICE_WOKEN_ALONG);
    /* Most wakes have no stack, so those weigh next to nothing. */
    if (slice->flags & SLICE_WOKEN_ALONG)
        tally_add(&wakes->wakers, 0, slice->waker_stack, slice->waker_stack ? SECOND : 1,
                  (struct link){.thread = slice->waker, .stack = slice->waker_stack});
}

/* A barrier is meant to wake all, and a lock's waiters are all to have it. */
static const struct object_total *most_awaited(const struct analysis *analysis)
{
    const struct object_total *most = NULL;
    EACH_OBJECT_TOTAL (total, &analysis->totals) {
        const struct object *object = trace_object(analysis->trace, total->object);
        if (object_kind_has(object->kind, TRAIT_BRINGS_WORK) &&
            (!most || total->waits > most->waits))
            most = total;
    }
    return most;
}

struct fact herds_find(const struct analysis *analysis, struct party broadcaster)
{
    const struct object_total *total = most_awaited(analysis);
    struct fact fact = {FACT_HERD, .party = broadcaster};
    if (!total || total->waits < TINY_TASKS_MIN)
        return fact;
    struct wakes wakes = {analysis, .object = total->object};
    scan_threads(analysis, EVERYTHING, TRACK_THREAD, add_slice, &wakes);
    tally_rank(&wakes.wakers, false);
    const bool calls_wake_many = wakes.calls && wakes.woken >= wakes.calls * HERD_MIN;
    const bool wakes_all = broadcaster.thread && wakes.waiters >= HERD_MIN;
    if (calls_wake_many) {
        const struct link waker = wakes.wakers.sums.items->link;
        fact.party.thread = waker.thread;
        fact.party.stack = waker.stack ? sites_place(analysis, waker.stack) : broadcaster.stack;
        fact.count = (wakes.woken + wakes.calls / 2) / wakes.calls;
    }
    if ((calls_wake_many || wakes_all) && wakes.in_vain > wakes.woken / 2) {
        fact.party.object = total->object;
        fact.time = wakes.in_vain;
        fact.other_time = wakes.woken;
    }
    tally_free(&wakes.wakers);
    return fact;
}
