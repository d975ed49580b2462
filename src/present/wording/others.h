/* What else a trace of a whole machine holds, and how to choose it. */
#ifndef WW_PRESENT_WORDING_OTHERS_H
#define WW_PRESENT_WORDING_OTHERS_H

#include "explain/analysis.h"

/* A sentence or two, which the caller frees. NULL if there is nothing else to choose. */
char *others_describe(const struct analysis *analysis);

#endif
