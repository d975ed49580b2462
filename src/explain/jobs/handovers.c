#include "explain/jobs/handovers.h"

#include "explain/sites/sites.h"
#include "explain/thresholds.h"

/* These bound the time of one search. Past them, no thread is found. */
#define THREADS_EXAMINED_MAX 4096
#define SLICES_EXAMINED_MAX 65536

static bool stays_busy(const struct analysis *analysis, thread_id thread, nanos from, nanos to)
{
    struct cursor cursor = CURSOR(analysis->store, track_of_thread(thread));
    const struct slice *slice = cursor_seek(&cursor, from);
    nanos busy_until = from;
    for (int examined = 0; slice && examined < SLICES_EXAMINED_MAX; examined++) {
        const bool is_idle =
            slice->state == STATE_WAITING && sites_is_for_work(analysis, thread, slice);
        if (is_idle || slice->state == STATE_UNKNOWN)
            break;
        busy_until = slice->end;
        slice = cursor_next(&cursor);
    }
    cursor_close(&cursor);
    return busy_until >= to;
}

/* When the reader ended the thread's wait for work, during `reading`; or 0. */
static nanos woken_at(const struct analysis *analysis, thread_id thread,
                      const struct segment *reading)
{
    struct slice wait;
    if (!store_slice_at(analysis->store, track_of_thread(thread), reading->start, &wait))
        return 0;
    const bool is_woken_by_reader =
        wait.state == STATE_WAITING && wait.waker == reading->thread && wait.end <= reading->end;
    return is_woken_by_reader && sites_is_for_work(analysis, thread, &wait) ? wait.end : 0;
}

struct segment handovers_find(const struct analysis *analysis, const struct job *request)
{
    const struct segment *reading = job_work_before(request, request->thread, request->end);
    const bool is_unanswered = request->kind == JOB_REQUEST && request->flags & JOB_UNFINISHED;
    const bool is_long = request->end - request->start >= DELAY_MIN;
    if (!is_unanswered || !is_long || !reading || request->calls.count)
        return (struct segment){0};
    for (size_t i = 0; i < MIN(analysis->program.threads.count, THREADS_EXAMINED_MAX); i++) {
        const thread_id thread = analysis->program.threads.items[i];
        const nanos since = woken_at(analysis, thread, reading);
        if (since && stays_busy(analysis, thread, since, request->end))
            return (struct segment){since, request->end, .thread = thread, .kind = SEGMENT_WORK,
                                    .inferred = true};
    }
    return (struct segment){0};
}
