/* A cycle is what a thread does from one wait for work to the next. */
#ifndef WW_EXPLAIN_JOBS_CYCLES_H
#define WW_EXPLAIN_JOBS_CYCLES_H

#include "explain/analysis.h"
#include "explain/jobs/norm.h"

/* Visits those that the filter has, thread by thread, and all on the caller's thread. */
void cycles_each(const struct analysis *analysis, const struct filter *filter, job_visitor *visit,
                 void *context);

#endif
