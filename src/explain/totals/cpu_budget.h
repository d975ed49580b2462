/* What became of the CPU time that the program could have had. */
#ifndef WW_EXPLAIN_TOTALS_CPU_BUDGET_H
#define WW_EXPLAIN_TOTALS_CPU_BUDGET_H

#include "explain/analysis.h"
#include "explain/thresholds.h"

/* Needs the totals. The caller frees the budget's parts. */
struct cpu_budget cpu_budget_make(const struct analysis *analysis);

/* Equal for stacks whose overhead is one part, if they have one reason. 0 outside the program's
 * code. */
uint64_t cpu_budget_function(const struct analysis *analysis, stack_id stack);

/* Without samples, all running counts as work. */
static inline bool cpu_budget_sees_overhead(const struct analysis *analysis)
{
    return analysis->diagnosis.budget.unsampled < analysis->totals.usage.running;
}

/* The part of the work that is in the kernel, where samples did not reach; 0 if that is little. */
static inline nanos cpu_budget_unseen_kernel(const struct analysis *analysis)
{
    const struct usage usage = analysis->totals.usage;
    const nanos unseen = MIN(analysis->diagnosis.budget.unsampled, usage.system);
    return unseen > usage.running / 100 * LARGE_SHARE && cpu_budget_sees_overhead(analysis) ? unseen
                                                                                            : 0;
}

/* Without the CPUs' tracks, all that the program left unused counts as idle. */
static inline bool cpu_budget_sees_others(const struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    const bool sees_only_itself = trace_is_recording(trace) && !trace_saw(trace, CAPABILITY_WAKERS);
    return trace_cpu_limit(trace) && !sees_only_itself;
}

#endif
