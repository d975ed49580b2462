/* A finding is a large cause, with labels. It is made in these steps:
 *
 *   groups.c   gathers the causes into groups, one for each thing that a reader calls a cause
 *   labels.h   names each group from evidence, and never makes, joins or reorders one
 *   size.c     says which groups are large, by one test
 *   apart.h    adds what matters though no job waited for it, which has no share of the jobs' time
 *
 * Each nanosecond of the jobs is in one group, so the findings' shares never pass 100%. */
#ifndef WW_EXPLAIN_FINDINGS_FINDINGS_H
#define WW_EXPLAIN_FINDINGS_FINDINGS_H

#include "explain/causes/causes.h"

/* `placed` are the causes of the diagnosis's jobs, before any grouping. `long_waits` are those of
 * stalls_scan. */
void findings_find(const struct analysis *analysis, const struct causes *placed,
                   const struct delays *delays, const struct stalls *long_waits,
                   struct diagnosis *diagnosis);

#endif
