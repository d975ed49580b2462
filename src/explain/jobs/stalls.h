/* Stalls: the waits and the slow jobs that somebody noticed. A wait matters if it lies on the walk
 * of a job. Others that stand out are listed too, as idle, after all that matter. */
#ifndef WW_EXPLAIN_JOBS_STALLS_H
#define WW_EXPLAIN_JOBS_STALLS_H

#include "explain/analysis.h"

/* Keeps the longest, in no order, of those that pass the filter. Adding one twice does no harm. */
void stalls_add(struct stalls *stalls, const struct filter *filter, const struct stall *stall);
/* Waits for a lock or a CPU, and unusually long waits, whether or not a job waited for them. */
void stalls_scan(const struct analysis *analysis, const struct filter *filter,
                 struct stalls *stalls);
/* Ranks those `on_walk` with those `scanned`, which it frees. The worst case of each finding comes
 * first, in the findings' order. */
void stalls_rank(struct stalls *on_walk, struct stalls *scanned, const struct diagnosis *diagnosis);
/* Adds it, if it is not among them. */
void stalls_put_first(struct stalls *stalls, const struct stall *worst);
/* Those of `all` that pass the filter. */
void stalls_select(const struct stalls *all, const struct filter *filter, struct stalls *stalls);

/* Every wait, time runnable and cycle of a thread that touches the window, stall or not. Here
 * `idle` marks the waits for work. */
typedef void stall_visitor(void *context, const struct stall *spell);
void stalls_each_spell(const struct analysis *analysis, thread_id thread, stall_visitor *visit,
                       void *context);
/* Leaves out those that only wait for a loop's deadlines. Not while other threads walk. */
void stalls_drop_paced(const struct analysis *analysis, struct stalls *stalls);

#endif
