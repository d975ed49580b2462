#include "explain/totals/lanes.h"

#include <string.h>

static struct lane_ends *ends_of(struct lanes *lanes, uint32_t group)
{
    return MAP_ITEM(&lanes->by_group, group, 0, &lanes->groups, (struct lane_ends){0});
}

/* Of the lanes that are free, it takes the one that became free last. That keeps those which have
 * long been free for a long stretch that has not yet come. */
uint32_t lanes_place(struct lanes *lanes, uint32_t group, nanos start, nanos end)
{
    struct lane_ends *ends = ends_of(lanes, group);
    const size_t free_lanes = VEC_COUNT_UP_TO(ends, time, start);
    uint32_t lane = (uint32_t)ends->count;
    VEC_RESERVE(ends, ends->count + 1);
    if (free_lanes) {
        struct lane_end *taken = &ends->items[free_lanes - 1];
        lane = taken->lane;
        memmove(taken, taken + 1, (ends->count - free_lanes) * sizeof *taken);
        ends->count--;
    }
    const size_t earlier = VEC_COUNT_UP_TO(ends, time, end);
    struct lane_end *place = &ends->items[earlier];
    memmove(place + 1, place, (ends->count - earlier) * sizeof *place);
    ends->count++;
    *place = (struct lane_end){end, lane};
    return lane;
}

void lanes_free(struct lanes *lanes)
{
    VEC_EACH (ends, &lanes->groups)
        VEC_FREE(ends);
    VEC_FREE(&lanes->groups);
    map_free(&lanes->by_group);
}
