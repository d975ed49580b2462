#include "explain/walk/exits.h"

/* A process's threads are all dead within this, even one that has much memory to give back. */
#define DYING_MAX SECOND

static bool dies_after(const struct thread *thread, nanos time)
{
    return thread->exited && thread->end >= time && thread->end - time < DYING_MAX;
}

thread_id exits_ender_of(const struct analysis *analysis, thread_id thread,
                         const struct slice *wait)
{
    const struct trace *trace = analysis->trace;
    const struct thread *killed = trace_thread(trace, thread);
    thread_id ender = 0;
    if (wait->ended_by != WAKE_UNRESOLVED || !dies_after(killed, wait->end))
        return 0;
    for (thread_id id = 1; id < trace_thread_limit(trace); id++) {
        const struct thread *other = trace_thread(trace, id);
        struct slice slice;
        const bool dies_too = other->process == killed->process && dies_after(other, wait->end);
        /* Of those that were running, the others had first to be told, and so died later. */
        const bool dies_first = !ender || other->end < trace_thread(trace, ender)->end;
        if (dies_too && dies_first &&
            store_slice_at(analysis->store, track_of_thread(id), wait->end - 1, &slice) &&
            slice.state == STATE_RUNNING)
            ender = id;
    }
    return ender;
}
