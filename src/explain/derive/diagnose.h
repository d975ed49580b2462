/* The diagnosis, in its three steps: jobs (jobs/), their causes (causes/), findings (findings/). */
#ifndef WW_EXPLAIN_DERIVE_DIAGNOSE_H
#define WW_EXPLAIN_DERIVE_DIAGNOSE_H

#include "explain/analysis.h"

/* Other work to do while the jobs are walked, which takes only one CPU. */
struct side_work {
    void (*run)(void *context);
    void *context;
};

/* Within the analysis's filter. It needs the analysis's sites, and its totals unless the side work
 * makes them. */
void diagnose(const struct analysis *analysis, struct side_work side, struct diagnosis *diagnosis,
              struct stalls *stalls);

#endif
