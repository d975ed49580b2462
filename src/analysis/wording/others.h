/* What else a trace of a whole machine holds, and how to choose it. */
#ifndef WW_ANALYSIS_WORDING_OTHERS_H
#define WW_ANALYSIS_WORDING_OTHERS_H

#include "analysis/analysis.h"

/* A sentence or two, which the caller frees. NULL if there is nothing else to choose. */
char *others_describe(const struct analysis *analysis);

#endif
