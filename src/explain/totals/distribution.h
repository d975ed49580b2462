/* How a stream of durations is distributed, in bounded memory. A zeroed one is empty.
 *
 * Percentiles are exact for up to DISTRIBUTION_EXACT values. Beyond that the values are counted in
 * a histogram with 64 bins for each power of two, so a percentile is within 0.8% of the true one,
 * whatever the order in which the values came. */
#ifndef WW_EXPLAIN_TOTALS_DISTRIBUTION_H
#define WW_EXPLAIN_TOTALS_DISTRIBUTION_H

#include "base/mem.h"
#include "base/nanos.h"

#define DISTRIBUTION_EXACT 2048
#define DISTRIBUTION_BINS 76

struct distribution {
    int64_t count;
    nanos least, most;
    double mean, squares;
    double fraction;        /* of a value, that weights have added and `count` lacks */
    nanos median, p90, p99; /* once finished */
    VEC(int64_t) kept;      /* the values, or past DISTRIBUTION_EXACT the count in each bin */
};

void distribution_add(struct distribution *distribution, nanos value);
/* Adds it `weight` times. What is left of a fraction goes to the next value. */
void distribution_add_weighted(struct distribution *distribution, nanos value, double weight);
/* Works out the percentiles, and frees what was kept for them. */
void distribution_finish(struct distribution *distribution);
nanos distribution_deviation(const struct distribution *distribution);

/* Histograms for people have six bins to a decade: 1, 1.5, 2, 3, 5, 7. */
size_t distribution_bin(nanos value);
nanos distribution_bin_start(size_t bin);

#endif
