/* Reads short stretches of long tracks, called probes, from which a first screen can be estimated
 * at once. */
#ifndef WW_EXPLAIN_TOTALS_PROBES_H
#define WW_EXPLAIN_TOTALS_PROBES_H

#include "explain/totals/tally.h"

/* Visits the slices of the path, or those of the threads that the filter lets through, clipped to
 * probes that are spread evenly over their time. Returns how many times longer the whole is.
 * That is 1 if the whole is short enough to read at once, and so was. */
double probes_scan(const struct analysis *analysis, enum track_kind kind, slice_visitor *visit,
                   void *context);

#endif
