/* Adds up the threads' time, within the analysis's filter. */
#ifndef WW_EXPLAIN_TOTALS_TOTALS_H
#define WW_EXPLAIN_TOTALS_TOTALS_H

#include "explain/analysis.h"

/* Each of these is in the file of its name. */
void concurrency_derive(const struct analysis *analysis);
/* `epoch_slices` is 0 but in tests. */
void rollups_make(const struct analysis *analysis, uint64_t epoch_slices, struct rollups *rollups);
void totals_compute(const struct analysis *analysis, struct totals *totals);

#endif
