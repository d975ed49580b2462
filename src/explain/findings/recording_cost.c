/* The kernel traces with interrupts off, where no sample falls, so the cost is counted from what
 * was traced. The prices are from dd, find, pipelines, sysbench and loops of short commands, each
 * timed with and without a recording. The estimate is within a third of the measured share for
 * most of those, but can be under half of it, as for dd with blocks of 64 bytes. */
#include "explain/findings/recording_cost.h"

#include "explain/causes/causes.h"

#define TRACED_CALL_NS 600.0
#define NOTED_CALL_NS 300.0
/* With its wake-up, and its share of the stacks. */
#define SWITCH_NS 1200.0
/* A new program loads the preload library, and its mappings and events are followed. */
#define START_NS 500000.0
#define NOTABLE_SHARE 5

static void add_thread(const struct analysis *analysis, const struct thread_total *total,
                       struct recording_cost *cost)
{
    const struct trace *trace = analysis->trace;
    const struct thread *thread = trace_thread(trace, total->thread);
    const struct process *process = trace_process(trace, thread->process);
    const bool has_library = !trace->counters[COUNTER_UNWATCHED];
    const bool traces_calls = trace_saw(trace, CAPABILITY_SYSTEM_CALLS);
    const bool has_start = has_library && process->main == total->thread && process->born;
    const bool traces_switches =
        trace_saw(trace, CAPABILITY_SWITCHES) && (traces_calls || has_library);
    const double calls = (double)thread->calls * (traces_calls  ? TRACED_CALL_NS
                                                  : has_library ? NOTED_CALL_NS
                                                                : 0);
    const double switches = traces_switches ? (double)total->switches * SWITCH_NS : 0;
    const double start = has_start ? START_NS : 0;
    /* The run gains only from the part of a thread's work that is on the critical path. A faster
     * machine has lower prices, and no thread can have paid more than it ran. */
    const double running = (double)MAX(total->states[STATE_RUNNING], 1);
    const double part =
        MIN((double)total->path, running) / MAX(running, (calls + switches + start) * 4 / 3);
    cost->calls += (nanos)(calls * part);
    cost->switches += (nanos)(switches * part);
    cost->starts += (nanos)(start * part);
}

/* Where it is not seen who had a CPU, the recorder is taken to have run evenly, and so to have
 * taken its time from the program for as long as that filled the machine. */
static nanos time_behind_recorder(const struct analysis *analysis)
{
    const struct totals *totals = &analysis->totals;
    const int64_t *counters = analysis->trace->counters;
    nanos seen = 0;
    VEC_EACH (cause, &analysis->diagnosis.causes)
        seen += cause_is_recorder(analysis, cause) ? cause->time : 0;
    const uint32_t cpus = analysis->program.key.cpus;
    if (trace_saw(analysis->trace, CAPABILITY_WAKERS) || cpus < counters[COUNTER_HEADER_CPUS])
        return seen;
    const nanos full =
        totals_level(totals, LEVEL_FULL, cpus) + totals_level(totals, LEVEL_OVER, cpus);
    return (nanos)((double)counters[COUNTER_RECORDER_TIME] / cpus * (double)full /
                   (double)MAX(totals->end - totals->start, 1));
}

struct recording_cost recording_cost_of(const struct analysis *analysis)
{
    struct recording_cost cost = {0};
    if (!trace_is_recording(analysis->trace) || analysis->diagnosis.lead == JOB_REQUEST ||
        !filter_is_empty(&analysis->filter))
        return cost;
    /* BPF costs the program's threads a tenth of these prices, and keeps to a budget. */
    VEC_EACH (total, &analysis->totals.threads)
        if (!trace_saw(analysis->trace, CAPABILITY_COUNTS) &&
            !trace_is_task(analysis->trace, total->thread))
            add_thread(analysis, total, &cost);
    cost.recorder = time_behind_recorder(analysis);
    cost.all = cost.calls + cost.switches + cost.starts + cost.recorder;
    return cost;
}

bool recording_cost_is_notable(const struct analysis *analysis, struct recording_cost cost)
{
    const nanos window = analysis->totals.end - analysis->totals.start;
    return cost.all >= DELAY_MIN && cost.all > window / 100 * NOTABLE_SHARE;
}
