/* The figures of each service that the program offers, and of each peer that its requests call. */
#ifndef WW_EXPLAIN_JOBS_SERVICES_H
#define WW_EXPLAIN_JOBS_SERVICES_H

#include "explain/analysis.h"

/* Fills in `diagnosis->services` and `diagnosis->peers`. */
void services_sum(const struct analysis *analysis, const struct filter *filter,
                  struct diagnosis *diagnosis);

#endif
