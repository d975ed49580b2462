/* The pools of threads that runtimes keep, such as libuv's. A process has at most one of a kind,
 * and its threads are known by the function that they were started in. */
#ifndef WW_EXPLAIN_JOBS_POOLS_H
#define WW_EXPLAIN_JOBS_POOLS_H

#include "model/runtimes/runtimes.h"
#include "model/trace.h"

struct analysis;

struct pool {
    const struct pool_rule *rule;
    process_id process;
    VEC(thread_id) threads;
};

/* A zeroed one is empty. */
struct pools {
    VEC(struct pool) all;
    struct map by_thread; /* to 1 + the place in `all` */
};

void pools_find(const struct analysis *analysis, struct pools *pools);
void pools_free(struct pools *pools);
/* NULL for a thread that is in none. */
const struct pool *pools_of_thread(const struct analysis *analysis, thread_id thread);
/* Whether the thread is in a pool, of which no thread was free at that time. */
bool pools_is_full(const struct analysis *analysis, thread_id thread, nanos time);

#endif
