/* Who had the CPU that a thread was waiting for. A slice knows only who took it first, and that is
 * often a kernel thread that kept it for microseconds. */
#ifndef WW_EXPLAIN_WALK_RIVALS_H
#define WW_EXPLAIN_WALK_RIVALS_H

#include "explain/analysis.h"

/* `rival` is 0 where the CPU was idle, or who had it was not seen. */
typedef void rival_visitor(void *context, thread_id rival, nanos time);

/* Shares out all the time of a wait for a CPU, oldest first. */
void rivals_each(const struct analysis *analysis, const struct slice *wait, rival_visitor *visit,
                 void *context);
/* The first thread of the family that had most of it; or 0. */
thread_id rivals_main(const struct analysis *analysis, const struct slice *wait);

#endif
