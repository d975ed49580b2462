/* The stall that a flight recorder saved a store for. The store opens on it. */
#ifndef WW_EXPLAIN_JOBS_SAVED_STALL_H
#define WW_EXPLAIN_JOBS_SAVED_STALL_H

#include "explain/jobs/stalls.h"

/* All that a store could be saved for: the ranked stalls, and every request and leading span. Such
 * a job is here even if it is no slower than the rest, since they may all be slow. */
void stalls_each_candidate(const struct analysis *analysis, const struct filter *filter,
                           const struct stalls *stalls, stall_visitor *visit, void *context);
/* False if the trace was saved for none, or if the filter does not let it through. */
bool saved_stall_find(const struct analysis *analysis, const struct filter *filter,
                      const struct stalls *stalls, struct stall *stall);

#endif
