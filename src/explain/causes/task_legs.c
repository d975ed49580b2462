#include "explain/causes/task_legs.h"

#include "explain/thresholds.h"

/* The wait of its loop that a task is resumed after is no further back than this. */
#define SLICES_BACK_MAX 16

/* A task that hands work to a pool of threads only shows that it awaits a future. The wake-up of
 * its loop leads to the thread that did the work. */
static bool was_resumed_by_thread(const struct analysis *analysis, const struct job *request,
                                  const struct slice *wait)
{
    const struct trace *trace = analysis->trace;
    struct slice of_loop = {.start = MIN(wait->end + DELAY_MIN, request->end)};
    for (int back = 0; back < SLICES_BACK_MAX; back++) {
        if (!store_slice_at(analysis->store, track_of_thread(request->thread), of_loop.start - 1,
                            &of_loop) ||
            of_loop.end < wait->end - DELAY_MIN)
            return false;
        const bool is_woken_from_within =
            of_loop.state == STATE_WAITING && of_loop.waker &&
            trace_pid(trace, of_loop.waker) == trace_pid(trace, request->thread);
        if (is_woken_from_within)
            return true;
    }
    return false;
}

static bool says_more_than_threads(const struct analysis *analysis, const struct job *request,
                                   const struct segment *on_task, const struct slice *slice)
{
    const struct trace *trace = analysis->trace;
    if (request->thread == on_task->thread)
        return true;
    if (slice->state == STATE_UNKNOWN)
        return false;
    /* The thread that the task then got is the one that sent the answer. */
    if (state_wants_cpu(slice->state))
        return slice->thread || slice->end < on_task->end;
    const bool may_await_thread = slice->state == STATE_WAITING && !slice->waker &&
                                  trace_thread(trace, on_task->thread)->kind == THREAD_TASK &&
                                  trace_object(trace, slice->object)->kind == OBJECT_FUTURE;
    return !may_await_thread || !was_resumed_by_thread(analysis, request, slice);
}

struct task_leg task_leg_before(const struct analysis *analysis, const struct job *request,
                                nanos time)
{
    const size_t ended = VEC_COUNT_UP_TO(&request->tasks, end, time - 1);
    const struct segment *on_task =
        ended < request->tasks.count ? &request->tasks.items[ended] : NULL;
    if (!on_task || on_task->start >= time)
        return (struct task_leg){.since = ended ? request->tasks.items[ended - 1].end : -1};
    struct slice slice;
    if (!store_slice_at(analysis->store, track_of_thread(on_task->thread), time - 1, &slice))
        return (struct task_leg){.since = on_task->start};
    const bool is_on_task = says_more_than_threads(analysis, request, on_task, &slice);
    return (struct task_leg){MAX(slice.start, on_task->start), is_on_task ? on_task->thread : 0};
}

thread_id task_leg_thread_before(const struct job *request, nanos time)
{
    if (time <= request->taken)
        return request->first_thread;
    VEC_EACH (work, &request->work)
        if (work->start < time && time <= work->end)
            return work->thread;
    const struct segment *earlier = job_work_ended_by(request, time);
    return earlier ? earlier->thread : request->first_thread;
}
