/* A thundering herd: one call wakes many threads, and most find nothing to do. */
#ifndef WW_EXPLAIN_FINDINGS_HERDS_H
#define WW_EXPLAIN_FINDINGS_HERDS_H

#include "explain/analysis.h"

/* A FACT_HERD, whose `time` is 0 if the program has no herd. `broadcaster` is who is often sampled
 * waking all waiters, if anyone is. CPython does that with one call for each, so only samples show
 * it. */
struct fact herds_find(const struct analysis *analysis, struct party broadcaster);

#endif
