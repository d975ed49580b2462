#include "explain/program/candidates.h"

/* By process id: its furthest ancestor that began inside the trace, or itself. A parent has the
 * lower id, unless the trace told the child's pid first. */
static process_id *find_launchers(const struct trace *trace)
{
    process_id *launchers = mem_alloc(trace_process_limit(trace), sizeof *launchers);
    for (process_id id = 1; id < trace_process_limit(trace); id++) {
        const process_id parent = trace_process(trace, id)->parent;
        if (trace_process(trace, parent)->born)
            launchers[id] = parent < id ? launchers[parent] : parent;
        else
            launchers[id] = id;
    }
    return launchers;
}

static int busiest_first(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    if (a->running != b->running)
        return COMPARE(b->running, a->running);
    return a->samples != b->samples ? COMPARE(b->samples, a->samples)
                                    : COMPARE(a->thread, b->thread);
}

void candidates_find(const struct trace *trace, const bool *skipped, struct candidates *candidates)
{
    process_id *launchers = find_launchers(trace);
    size_t *numbers = mem_alloc(trace_process_limit(trace), sizeof *numbers); /* 1 + its index */
    *candidates = (struct candidates){0};
    for (thread_id id = 1; id < trace_thread_limit(trace); id++) {
        const struct thread *thread = trace_thread(trace, id);
        const bool is_skipped = skipped && skipped[id];
        if (thread->in_kernel || thread->outside_filter || is_skipped)
            continue;
        process_id process = launchers[thread->process];
        if (skipped && skipped[trace_process(trace, process)->main])
            process = thread->process;
        if (!process || !numbers[process]) {
            const thread_id main = trace_process(trace, process)->main;
            VEC_PUSH(candidates,
                     (struct candidate){.process = process, .thread = main ? main : id});
            numbers[process] = candidates->count;
        }
        struct candidate *candidate = &candidates->items[numbers[process] - 1];
        candidate->running = MIN(candidate->running + thread->running, NANOS_MAX);
        candidate->samples = MIN(candidate->samples + thread->samples, NANOS_MAX);
    }
    VEC_SORT(candidates, busiest_first);
    free(numbers);
    free(launchers);
}
