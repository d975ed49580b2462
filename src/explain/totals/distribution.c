#include "explain/totals/distribution.h"

#include <math.h>

#include "base/invariant.h"

#define FINE_BITS 6
#define FINE_BINS ((64 - FINE_BITS) << FINE_BITS)

/* A value keeps its leading seven bits, and how far they were shifted. */
static size_t fine_bin(nanos value)
{
    const int shift = MAX(63 - __builtin_clzll((uint64_t)value | 1) - FINE_BITS, 0);
    return ((size_t)shift << FINE_BITS) + (size_t)(value >> shift);
}

static nanos middle_of_fine_bin(size_t bin)
{
    const size_t shift = MAX(bin >> FINE_BITS, 1) - 1;
    return (nanos)((bin - (shift << FINE_BITS)) << shift) + ((nanos)1 << shift >> 1);
}

static void convert_to_histogram(struct distribution *distribution)
{
    int64_t *counts = mem_alloc(FINE_BINS, sizeof *counts);
    VEC_EACH (value, &distribution->kept)
        counts[fine_bin(*value)]++;
    VEC_FREE(&distribution->kept);
    distribution->kept.items = counts;
    distribution->kept.count = distribution->kept.capacity = FINE_BINS;
}

void distribution_add(struct distribution *distribution, nanos value)
{
    value = MAX(value, 0);
    if (distribution->count == DISTRIBUTION_EXACT)
        convert_to_histogram(distribution);
    if (distribution->count < DISTRIBUTION_EXACT)
        VEC_PUSH(&distribution->kept, value);
    else
        distribution->kept.items[fine_bin(value)]++;

    /* This is Welford's method, which keeps a small deviation from a large mean exact. */
    const double before = (double)value - distribution->mean;
    distribution->least = distribution->count ? MIN(distribution->least, value) : value;
    distribution->count++;
    distribution->most = MAX(distribution->most, value);
    distribution->mean += before / (double)distribution->count;
    distribution->squares += before * ((double)value - distribution->mean);
}

void distribution_add_weighted(struct distribution *distribution, nanos value, double weight)
{
    const double wanted = distribution->fraction + weight;
    int64_t times = weight > 0 ? llround(wanted) : 0;
    distribution->fraction = wanted - (double)times;
    for (; times > 0 && (times == 1 || distribution->count <= DISTRIBUTION_EXACT); times--)
        distribution_add(distribution, value);
    if (times <= 0)
        return;
    value = MAX(value, 0);
    const double before = (double)value - distribution->mean;
    distribution->kept.items[fine_bin(value)] += times;
    distribution->least = MIN(distribution->least, value);
    distribution->most = MAX(distribution->most, value);
    distribution->count += times;
    distribution->mean += before * (double)times / (double)distribution->count;
    distribution->squares += before * (double)times * ((double)value - distribution->mean);
}

/* The value that has `rank` smaller ones before it. */
static nanos value_at(const struct distribution *distribution, int64_t rank)
{
    INVARIANT(rank >= 0 && rank < distribution->count);
    if (distribution->count <= DISTRIBUTION_EXACT)
        return distribution->kept.items[rank];
    size_t bin = 0;
    for (; rank >= distribution->kept.items[bin]; bin++)
        rank -= distribution->kept.items[bin];
    return CLAMP(middle_of_fine_bin(bin), distribution->least, distribution->most);
}

void distribution_finish(struct distribution *distribution)
{
    const int64_t count = distribution->count;
    if (!distribution->kept.items)
        return;
    if (count <= DISTRIBUTION_EXACT)
        VEC_SORT(&distribution->kept, nanos_ascending);
    distribution->median =
        (value_at(distribution, (count - 1) / 2) + value_at(distribution, count / 2)) / 2;
    distribution->p90 = value_at(distribution, (count * 90 - 1) / 100);
    distribution->p99 = value_at(distribution, (count * 99 - 1) / 100);
    VEC_FREE(&distribution->kept);
}

nanos distribution_deviation(const struct distribution *distribution)
{
    return distribution->count > 1
               ? (nanos)sqrt(distribution->squares / (double)(distribution->count - 1))
               : 0;
}

/* Where the bins of the first decade begin. */
static const nanos STEPS[] = {10, 15, 20, 30, 50, 70};

nanos distribution_bin_start(size_t bin)
{
    nanos start = bin ? STEPS[(bin - 1) % COUNT_OF(STEPS)] : 0;
    for (; bin > COUNT_OF(STEPS); bin -= COUNT_OF(STEPS))
        start *= 10;
    return start;
}

size_t distribution_bin(nanos value)
{
    size_t bin = 0;
    for (; value >= 10 * STEPS[0] && bin < DISTRIBUTION_BINS; value /= 10)
        bin += COUNT_OF(STEPS);
    for (size_t i = 0; i < COUNT_OF(STEPS); i++)
        bin += value >= STEPS[i];
    return MIN(bin, DISTRIBUTION_BINS - 1);
}
