/* The CPUs are the union of the threads' affinities, as far as quotas allow. Two workers that are
 * pinned to a CPU each have two, and so have two services with a quota of one each.
 *
 * A launcher such as a shell may be allowed more than the program that it confines, so only the
 * processes that did a fair part of the work count. */
#include "explain/program/cpus.h"

#include "model/cpu_list.h"

/* By process id. The caller frees it. */
static bool *find_workers(const struct trace *trace, const bool *members)
{
    nanos *running = mem_alloc(trace_process_limit(trace), sizeof *running);
    bool *workers = mem_alloc(trace_process_limit(trace), sizeof *workers);
    nanos most = 0;
    for (thread_id id = 1; id < trace_thread_limit(trace); id++) {
        const struct thread *thread = trace_thread(trace, id);
        if (!members[id])
            continue;
        running[thread->process] = MIN(running[thread->process] + thread->running, NANOS_MAX);
        most = MAX(most, running[thread->process]);
    }
    for (process_id id = 1; id < trace_process_limit(trace); id++)
        workers[id] =
            running[id] >= most / BYSTANDER_PART && members[trace_process(trace, id)->main];
    free(running);
    return workers;
}

static uint32_t count_affinities(const struct trace *trace, const bool *members,
                                 const bool *workers)
{
    struct affinity all = {0};
    name_id last = 0;
    for (thread_id id = 1; id < trace_thread_limit(trace); id++) {
        const struct thread *thread = trace_thread(trace, id);
        if (!members[id] || !workers[thread->process] || thread->affinity == last)
            continue;
        last = thread->affinity;
        cpu_list_add_to(names_text(&trace->names, last), &all);
    }
    return affinity_count(&all);
}

/* A short process is gone before its cgroup can be looked up. It has most likely stayed in that of
 * its parent. */
static const struct process *with_known_quota(const struct trace *trace, process_id id)
{
    while (!trace_process(trace, id)->quota_cpus && trace_process(trace, id)->parent < id)
        id = trace_process(trace, id)->parent;
    return trace_process(trace, id);
}

uint32_t cpus_count(const struct trace *trace, const bool *members)
{
    bool *workers = find_workers(trace, members);
    struct map cgroups = {0};
    int64_t of_one_process = 0;
    int64_t by_quotas = 0;
    for (process_id id = 1; id < trace_process_limit(trace); id++) {
        if (!workers[id])
            continue;
        const struct process *limited = with_known_quota(trace, id);
        const uint32_t quota = limited->quota_cpus ? limited->quota_cpus : NO_QUOTA;
        of_one_process = MAX(of_one_process, MIN(trace_process(trace, id)->cpus, quota));
        if (limited->quota_cpus && !map_get(&cgroups, 0, limited->cgroup)) {
            map_put(&cgroups, 0, limited->cgroup, 1);
            by_quotas += quota;
        }
    }
    /* The count of one process also covers threads that never ran, and CPUs beyond the masks. */
    int64_t found = MAX(of_one_process, MIN(count_affinities(trace, members, workers), by_quotas));
    free(workers);
    map_free(&cgroups);
    if (!found)
        found = trace->counters[COUNTER_HEADER_CPUS];
    if (!found)
        found = trace->counters[COUNTER_SEEN_CPUS];
    return (uint32_t)CLAMP(found, 1, UINT16_MAX);
}
