#include "analysis/spread.h"

#include <math.h>

void spread_add(struct spread *spread, nanos value)
{
    /* Welford's way, which keeps a small deviation from a large mean. */
    const double before = (double)value - spread->mean;
    spread->least = spread->count++ ? LESSER(spread->least, value) : value;
    spread->most = GREATER(spread->most, value);
    spread->mean += before / (double)spread->count;
    spread->squares += before * ((double)value - spread->mean);
    median_add(&spread->sample, value);
}

void spread_finish(struct spread *spread)
{
    const size_t count = spread->sample.sample.count;
    VEC_SORT(&spread->sample.sample, nanos_ascending);
    if (count) {
        spread->p90 = spread->sample.sample.items[(count * 90 - 1) / 100];
        spread->p99 = spread->sample.sample.items[(count * 99 - 1) / 100];
    }
    spread->median = median_finish(&spread->sample);
}

nanos spread_deviation(const struct spread *spread)
{
    return spread->count > 1 ? (nanos)sqrt(spread->squares / (double)(spread->count - 1)) : 0;
}

nanos spread_bin_start(size_t bin)
{
    static const nanos STEPS[] = {10, 15, 20, 30, 50, 70};
    nanos start = bin ? STEPS[(bin - 1) % COUNT_OF(STEPS)] : 0;
    for (; bin > COUNT_OF(STEPS); bin -= COUNT_OF(STEPS))
        start *= 10;
    return start;
}

size_t spread_bin(nanos value)
{
    size_t bin = 0;
    for (size_t step = 64; step; step /= 2)
        if (bin + step < SPREAD_BINS && spread_bin_start(bin + step) <= value)
            bin += step;
    return bin;
}
