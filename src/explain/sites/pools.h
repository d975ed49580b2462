/* The pools of threads that runtimes keep, such as libuv's. A process has at most one of a kind,
 * and its threads are known by the function that they were started in. */
#ifndef WW_EXPLAIN_SITES_POOLS_H
#define WW_EXPLAIN_SITES_POOLS_H

#include "explain/analysis.h"
#include "model/runtimes/runtimes.h"

void pools_find(const struct analysis *analysis, struct pools *pools);
void pools_free(struct pools *pools);
/* NULL for a thread that is in none. */
const struct pool *pools_of_thread(const struct analysis *analysis, thread_id thread);
/* Whether the thread is in a pool, of which no thread was free at that time. */
bool pools_is_full(const struct analysis *analysis, thread_id thread, nanos time);

#endif
