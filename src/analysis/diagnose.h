/* The diagnosis, in its three steps: jobs (jobs/), their causes (causes/), findings (findings/). */
#ifndef WW_ANALYSIS_DIAGNOSE_H
#define WW_ANALYSIS_DIAGNOSE_H

#include "analysis/analysis.h"

/* Within the analysis's filter. It needs the analysis's sites and totals. */
void diagnose(const struct analysis *analysis, struct diagnosis *diagnosis, struct stalls *stalls);

#endif
