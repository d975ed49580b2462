#include "analysis/totals/median.h"

/* Thinning by three keeps the spacing odd, so that values that alternate are both sampled. */
#define THINNING 3

void median_add(struct median *median, nanos value)
{
    if (median->seen++ % (median->skip + 1) != 0)
        return;
    VEC_PUSH(&median->sample, value);
    if (median->sample.count <= MEDIAN_EXACT)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < median->sample.count; i += THINNING)
        median->sample.items[kept++] = median->sample.items[i];
    median->sample.count = kept;
    median->skip = (median->skip + 1) * THINNING - 1;
}

nanos median_finish(struct median *median)
{
    const size_t count = median->sample.count;
    VEC_SORT(&median->sample, nanos_ascending);
    const nanos *values = median->sample.items;
    const nanos middle = count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : 0;
    VEC_FREE(&median->sample);
    return middle;
}
