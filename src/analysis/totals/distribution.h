/* How a stream of durations is distributed, in bounded memory. A zeroed one is empty. */
#ifndef WW_ANALYSIS_TOTALS_DISTRIBUTION_H
#define WW_ANALYSIS_TOTALS_DISTRIBUTION_H

#include "analysis/totals/median.h"

#define DISTRIBUTION_BINS 76

struct distribution {
    int64_t count;
    nanos least, most;
    double mean, squares;
    nanos median, p90, p99; /* once finished; exact up to MEDIAN_EXACT values */
    struct median sample;
};

void distribution_add(struct distribution *distribution, nanos value);
/* Frees the sample. */
void distribution_finish(struct distribution *distribution);
nanos distribution_deviation(const struct distribution *distribution);

/* Histograms have six bins to a decade: 1, 1.5, 2, 3, 5, 7. */
size_t distribution_bin(nanos value);
nanos distribution_bin_start(size_t bin);

#endif
