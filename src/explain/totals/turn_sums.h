/* Who ran on a CPU in a stretch of time, without reading every turn in it. In a crowd each wait for
 * a CPU spans a turn of every other thread, so reading them all would take quadratic time. */
#ifndef WW_EXPLAIN_TOTALS_TURN_SUMS_H
#define WW_EXPLAIN_TOTALS_TURN_SUMS_H

#include "explain/analysis.h"

/* Stands for the threads that ran too little to be told apart. */
#define OTHER_THREADS ((thread_id)UINT32_MAX)

struct runner {
    thread_id thread; /* 0 where the CPU was unseen */
    int64_t turns;
    nanos time, longest;
};

typedef void runner_visitor(void *context, const struct runner *runner);

/* Set the first two members, and zero the rest. */
struct turn_sums {
    const struct analysis *analysis;
    size_t named; /* a stretch in which at most so many threads ran has no OTHER_THREADS */
    VEC(struct turn_tree *) by_cpu;
};

/* Visits all but the idle time. A thread may be visited several times. */
void turn_sums_visit(struct turn_sums *sums, uint32_t cpu, nanos from, nanos to,
                     runner_visitor *visit, void *context);
void turn_sums_free(struct turn_sums *sums);

#endif
