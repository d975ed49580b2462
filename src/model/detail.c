#include "model/detail.h"

const char *const DETAIL_LEVEL_NAMES[] = {"whole", "slow", "none"};

enum detail_level detail_at(const struct detail_stretches *stretches, nanos time)
{
    const size_t begun = VEC_COUNT_UP_TO(stretches, start, time);
    return begun ? stretches->items[begun - 1].level : DETAIL_WHOLE;
}

nanos detail_time(const struct detail_stretches *stretches, enum detail_level level, nanos from,
                  nanos to)
{
    if (!stretches->count)
        return level == DETAIL_WHOLE ? to - from : 0;
    const size_t begun = VEC_COUNT_UP_TO(stretches, start, from);
    nanos time = 0;
    for (size_t i = begun ? begun - 1 : 0; i < stretches->count; i++) {
        const struct detail_stretch *stretch = &stretches->items[i];
        if (stretch->start >= to)
            break;
        if (stretch->level == level)
            time = MIN(time + nanos_overlap(stretch->start, stretch->end, from, to), to - from);
    }
    return time;
}

/* What a sample stands for on one side: half the left-out time up to the next sample, or all of it
 * if there is no other. `step` is 1 or -1. */
static double left_out_beside(const struct detail_stretches *stretches, size_t sample, int step,
                              nanos from, nanos to)
{
    double left_out = 0;
    for (size_t i = sample + (size_t)step; i < stretches->count; i += (size_t)step) {
        const struct detail_stretch *stretch = &stretches->items[i];
        const nanos length = nanos_overlap(stretch->start, stretch->end, from, to);
        if (!length)
            break;
        if (stretch->level == DETAIL_WHOLE)
            return left_out / 2;
        left_out += stretch->level == DETAIL_NONE ? (double)length : 0;
    }
    return left_out;
}

double detail_sample_weight(const struct detail_stretches *stretches, nanos time, nanos from,
                            nanos to)
{
    const size_t begun = VEC_COUNT_UP_TO(stretches, start, time);
    const struct detail_stretch *own = begun ? &stretches->items[begun - 1] : NULL;
    const nanos length = own ? nanos_overlap(own->start, own->end, from, to) : 0;
    if (!length || own->level != DETAIL_WHOLE)
        return 1;
    const double left_out = left_out_beside(stretches, begun - 1, -1, from, to) +
                            left_out_beside(stretches, begun - 1, 1, from, to);
    return 1 + left_out / (double)length;
}
