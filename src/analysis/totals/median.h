/* The median of a stream of durations, in bounded memory: exact up to MEDIAN_EXACT values, and
 * beyond that taken from an evenly spaced sample. A zeroed one is empty. */
#ifndef WW_ANALYSIS_TOTALS_MEDIAN_H
#define WW_ANALYSIS_TOTALS_MEDIAN_H

#include "base/mem.h"
#include "base/nanos.h"

#define MEDIAN_EXACT 2048

struct median {
    VEC(nanos) sample;
    uint64_t seen;
    uint64_t skip; /* values passed over between two that are kept */
};

void median_add(struct median *median, nanos value);
/* Frees the sample. 0 if there were no values. */
nanos median_finish(struct median *median);

#endif
