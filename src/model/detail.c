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
