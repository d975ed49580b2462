#include "analysis/totals/distribution.h"

#include <math.h>

void distribution_add(struct distribution *distribution, nanos value)
{
    /* Welford's way, which keeps a small deviation from a large mean. */
    const double before = (double)value - distribution->mean;
    distribution->least = distribution->count++ ? MIN(distribution->least, value) : value;
    distribution->most = MAX(distribution->most, value);
    distribution->mean += before / (double)distribution->count;
    distribution->squares += before * ((double)value - distribution->mean);
    median_add(&distribution->sample, value);
}

void distribution_finish(struct distribution *distribution)
{
    const size_t count = distribution->sample.sample.count;
    VEC_SORT(&distribution->sample.sample, nanos_ascending);
    if (count) {
        distribution->p90 = distribution->sample.sample.items[(count * 90 - 1) / 100];
        distribution->p99 = distribution->sample.sample.items[(count * 99 - 1) / 100];
    }
    distribution->median = median_finish(&distribution->sample);
}

nanos distribution_deviation(const struct distribution *distribution)
{
    return distribution->count > 1
               ? (nanos)sqrt(distribution->squares / (double)(distribution->count - 1))
               : 0;
}

nanos distribution_bin_start(size_t bin)
{
    static const nanos STEPS[] = {10, 15, 20, 30, 50, 70};
    nanos start = bin ? STEPS[(bin - 1) % COUNT_OF(STEPS)] : 0;
    for (; bin > COUNT_OF(STEPS); bin -= COUNT_OF(STEPS))
        start *= 10;
    return start;
}

size_t distribution_bin(nanos value)
{
    size_t bin = 0;
    for (size_t step = 64; step; step /= 2)
        if (bin + step < DISTRIBUTION_BINS && distribution_bin_start(bin + step) <= value)
            bin += step;
    return bin;
}
