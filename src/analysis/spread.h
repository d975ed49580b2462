/* How a stream of durations is distributed, in bounded memory. A zeroed one is empty. */
#ifndef WW_ANALYSIS_SPREAD_H
#define WW_ANALYSIS_SPREAD_H

#include "analysis/median.h"

#define SPREAD_BINS 76

struct spread {
    int64_t count;
    nanos least, most;
    double mean, squares;
    nanos median, p90, p99; /* once finished; exact up to MEDIAN_EXACT values */
    struct median sample;
};

void spread_add(struct spread *spread, nanos value);
/* Frees the sample. */
void spread_finish(struct spread *spread);
nanos spread_deviation(const struct spread *spread);

/* Histograms have six bins to a decade: 1, 1.5, 2, 3, 5, 7. */
size_t spread_bin(nanos value);
nanos spread_bin_start(size_t bin);

#endif
