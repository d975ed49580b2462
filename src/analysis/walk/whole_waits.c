#include "analysis/walk/whole_waits.h"

/* Between two parts of a wait there is at most a brief wait for a lock, and some preemptions. */
#define SLICES_BETWEEN_PARTS 32
#define CIRCLE_MAX 256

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
    for (const struct slice *slice = cursor_seek(&cursor, -1); slice; slice = cursor_next(&cursor))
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
        }
    }
    return last;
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
