/* Where one service of a program calls another, the inner request is part of the outer one, whose
 * walk follows the call. Explaining both would count the inner one's time twice. */
#ifndef WW_EXPLAIN_JOBS_NESTED_H
#define WW_EXPLAIN_JOBS_NESTED_H

#include "explain/jobs/jobs.h"

/* As jobs_each for requests, less those that answer a call of another that is visited. */
void nested_each_outer_request(const struct analysis *analysis, const struct filter *filter,
                               job_visitor *visit, void *context);

#endif
