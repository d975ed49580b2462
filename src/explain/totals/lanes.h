/* Lays stretches of time into lanes, in which none overlap. Each group has lanes of its own. If the
 * stretches come in order of their ends, a group gets no more lanes than it has open at once.
 * A zeroed one is empty. */
#ifndef WW_EXPLAIN_TOTALS_LANES_H
#define WW_EXPLAIN_TOTALS_LANES_H

#include "base/map.h"
#include "base/mem.h"
#include "base/nanos.h"

struct lane_end {
    nanos time; /* from which the lane is free */
    uint32_t lane;
};

struct lane_ends {
    struct lane_end *items; /* in order of time */
    size_t count, capacity;
};

struct lanes {
    VEC(struct lane_ends) groups;
    struct map by_group;
};

/* Returns the stretch's lane within its group, from 0. */
uint32_t lanes_place(struct lanes *lanes, uint32_t group, nanos start, nanos end);
void lanes_free(struct lanes *lanes);

#endif
