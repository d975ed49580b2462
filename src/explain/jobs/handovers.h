/* A loop may read a request and wake a worker for it. That worker shows itself when it answers, so
 * one that hangs never does, and only the wake-up tells that it has the request. */
#ifndef WW_EXPLAIN_JOBS_HANDOVERS_H
#define WW_EXPLAIN_JOBS_HANDOVERS_H

#include "explain/analysis.h"

/* The work of the thread that an unanswered request was handed to, and that has not been idle
 * since. Its `thread` is 0 if there is none. */
struct segment handovers_find(const struct analysis *analysis, const struct job *request);

#endif
