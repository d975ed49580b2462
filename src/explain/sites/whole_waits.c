#include "explain/sites/whole_waits.h"

#include "base/progress.h"
#include "explain/sites/sites.h"
#include "explain/thresholds.h"

/* Between two parts of a wait there is at most a brief wait for a lock, and some preemptions. */
#define SLICES_BETWEEN_PARTS 32
#define CIRCLE_MAX 256
#define SLICES_BETWEEN_REPORTS 16384

struct scan {
    spell_visitor *visit;
    void *context;
    /* Spells that a retry may yet extend, and those after them, in order. */
    struct slice queue[SLICES_BETWEEN_PARTS];
    size_t count;
};

static bool continues(const struct slice *part, const struct slice *wait)
{
    return part->flags & SLICE_RETRY && wait->state == STATE_WAITING && part->since == wait->since;
}

/* Visits all but the one at `skipped`, which a retry has taken over. */
static void flush(struct scan *scan, size_t from, size_t skipped)
{
    for (size_t i = from; i < scan->count; i++)
        if (i != skipped)
            scan->visit(scan->context, &scan->queue[i]);
    scan->count = from;
}

static void drop_older_half(struct scan *scan)
{
    scan->count /= 2;
    for (size_t i = 0; i < scan->count; i++) {
        scan->visit(scan->context, &scan->queue[i]);
        scan->queue[i] = scan->queue[scan->count + i];
    }
}

static void add(struct scan *scan, const struct slice *slice, bool for_lock)
{
    size_t earlier = 0;
    while (earlier < scan->count && !continues(slice, &scan->queue[earlier]))
        earlier++;
    if (earlier < scan->count)
        flush(scan, earlier, earlier);
    else if (slice->state == STATE_WAITING && !for_lock)
        flush(scan, 0, SIZE_MAX);
    else if (scan->count == SLICES_BETWEEN_PARTS)
        drop_older_half(scan);
    scan->queue[scan->count++] = *slice;
}

void whole_waits_scan(const struct analysis *analysis, thread_id thread, spell_visitor *visit,
                      void *context)
{
    struct scan scan = {.visit = visit, .context = context};
    struct cursor cursor = CURSOR(analysis->store, track_of_thread(thread));
    size_t count = 0;
    for (const struct slice *slice = cursor_seek(&cursor, -1);
         slice && (++count % SLICES_BETWEEN_REPORTS || progress_repeat());
         slice = cursor_next(&cursor))
        if (slice->state != STATE_RUNNING)
            add(&scan, slice, object_is_lock(trace_object(analysis->trace, slice->object)));
    flush(&scan, 0, SIZE_MAX);
    cursor_close(&cursor);
}

struct slice whole_waits_last_part(const struct analysis *analysis, thread_id thread,
                                   const struct slice *part)
{
    struct slice last = *part;
    struct slice next = *part;
    const bool retried = object_is_futex(trace_object(analysis->trace, part->object));
    for (int between = 0; retried && between < SLICES_BETWEEN_PARTS; between++) {
        if (!store_slice_at(analysis->store, track_of_thread(thread), next.end, &next))
            break;
        if (continues(&next, &last)) {
            last = next;
            between = 0;
        } else if (next.state == STATE_WAITING &&
                   !object_is_lock(trace_object(analysis->trace, next.object))) {
            break;
        }
    }
    return last;
}

static bool was_interrupted(const struct slice *wait, thread_id thread)
{
    return wait->ended_by == WAKE_TIMER || wait->ended_by == WAKE_UNRESOLVED ||
           wait->ended_by == WAKE_INTERRUPT || wait->waker == thread;
}

/* The wait that ended just before `time`, if the thread has hardly run since. */
static bool wait_just_before(const struct analysis *analysis, thread_id thread, nanos time,
                             struct slice *before)
{
    nanos ran = 0;
    for (int back = 0; back < SLICES_BETWEEN_PARTS && ran <= RESUME_MAX; back++) {
        if (!store_slice_at(analysis->store, track_of_thread(thread), time - 1, before) ||
            before->state == STATE_UNKNOWN)
            return false;
        if (before->state == STATE_WAITING)
            return true;
        ran += before->state == STATE_RUNNING ? before->end - before->start : 0;
        time = before->start;
    }
    return false;
}

nanos whole_waits_first_began(const struct analysis *analysis, thread_id thread,
                              const struct slice *wait)
{
    const stack_id place = sites_stack_info(analysis, wait->stack)->user;
    nanos since = wait->since;
    struct slice before;
    while (wait_just_before(analysis, thread, since, &before) && before.object == wait->object &&
           before.end - before.since > RESUME_MAX && was_interrupted(&before, thread)) {
        const stack_id earlier = sites_stack_info(analysis, before.stack)->user;
        if ((place && earlier && place != earlier) || sites_is_for_work(analysis, thread, &before))
            break;
        since = before.since;
    }
    return since;
}

size_t whole_waits_circle(const struct analysis *analysis, thread_id thread, nanos time)
{
    struct slice wait = {.holder = thread};
    for (size_t count = 1; count <= CIRCLE_MAX && wait.holder; count++) {
        if (!store_slice_at(analysis->store, track_of_thread(wait.holder), time, &wait) ||
            wait.state != STATE_WAITING)
            break;
        if (wait.holder == thread)
            return count;
    }
    return 0;
}
