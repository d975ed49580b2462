#include "explain/whatif/limits.h"

#include "explain/thresholds.h"

bool limits_check_trace(const struct analysis *analysis, struct error *error)
{
    const int64_t *counters = analysis->trace->counters;
    const struct usage usage = analysis->totals.usage;
    const bool has_releases = trace_is_recording(analysis->trace) && !counters[COUNTER_UNWATCHED];
    const bool has_wakers = counters[COUNTER_WAKEUPS] || counters[COUNTER_STATED] || has_releases;
    if (analysis->trace->detail.count)
        return FAIL(error,
                    "this recording left stretches out to spare the program, so it cannot be "
                    "replayed; record with --full");
    if (!trace_has_states(analysis->trace) || !has_wakers)
        return FAIL(error, "this trace cannot support a prediction, since it does not show who "
                           "woke whom; record with: sudo whywait record");
    return usage.unknown <= usage.lived / 10 ||
           FAIL(error,
                "this trace cannot support a prediction, since %s of its threads' time is unknown; "
                "choose one program with --pid, or record again",
                label_percent(usage.unknown, usage.lived).text);
}

bool limits_check_changes(const struct analysis *analysis, const struct changes *changes,
                          struct error *error)
{
    const struct trace *trace = analysis->trace;
    bool changes_tasks = false;
    VEC_EACH (id, &analysis->program.timelines)
        changes_tasks |= changes->threads && changes->threads[*id] != 0 &&
                         !program_counts(&analysis->program, trace, *id);
    const bool has_both = analysis->program.timelines.count > analysis->program.threads.count;
    for (object_id id = 1; has_both && changes->objects && id < trace_object_limit(trace); id++)
        changes_tasks |= changes->objects[id] != 0 && trace_object(trace, id)->of_tasks;
    return !changes_tasks ||
           FAIL(error, "a prediction replays threads, so it cannot change a task or what tasks "
                       "wait for; the findings say what that costs");
}

/* What the run spends much of its time on, if that is overhead which depends on how many threads
 * run at once; or NULL. Two threads that fight over a lock may be three times faster on one CPU. */
static const char *overhead_of_meeting(const struct diagnosis *diagnosis)
{
    VEC_EACH (fact, &diagnosis->facts) {
        if (diagnosis->findings.items[fact->finding - 1].cost < diagnosis->time / 100 * LARGE_SHARE)
            continue;
        if (fact->kind == FACT_LOCK_CALLS)
            return "fighting over a lock";
        if (fact->kind == FACT_SPIN_SAMPLES || fact->kind == FACT_EMPTY_WAKES)
            return "spinning";
        if (fact->kind == FACT_HERD || fact->kind == FACT_HANDING_OVER ||
            fact->kind == FACT_TINY_TASKS)
            return "handing work over";
    }
    return NULL;
}

/* On few CPUs a lock is seldom wanted by two at once, and its calls are all that shows of it. */
static bool takes_locks_often(const struct analysis *analysis)
{
    nanos in_calls = 0;
    VEC_EACH (part, &analysis->diagnosis.budget.parts)
        in_calls += reason_is_lock_call(part->reason) ? part->time : 0;
    return analysis->program.threads.count > 1 &&
           in_calls > analysis->totals.usage.running / 100 * LARGE_SHARE;
}

bool limits_check_cpus(const struct analysis *analysis, uint32_t cpus, struct error *error)
{
    const uint32_t own = analysis->program.key.cpus;
    const char *overhead = overhead_of_meeting(&analysis->diagnosis);
    if (!overhead && cpus > own && takes_locks_often(analysis))
        overhead = "taking locks";
    return cpus == own || !overhead ||
           FAIL(error,
                "this run cannot be predicted for %s: it spends much of its time %s, and more CPUs "
                "can make that slower, or fewer make it faster; record it with that many "
                "(taskset), and compare with: whywait diff",
                label_count(cpus, "CPU").text, overhead);
}
