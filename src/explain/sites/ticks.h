/* What the moments at which a loop's rounds began say about its timer. */
#ifndef WW_EXPLAIN_SITES_TICKS_H
#define WW_EXPLAIN_SITES_TICKS_H

#include <stdbool.h>

#include "base/mem.h"
#include "base/nanos.h"

/* Timers end their waits this unevenly, so a smaller difference between rounds shows nothing. */
#define TIMER_JITTER (200 * MICROSECOND)

struct lengths {
    nanos *items;
    size_t count, capacity;
};

/* Sorts them. 0 if there are none. */
nanos lengths_percentile(struct lengths *lengths, size_t percent);

/* In both, the ticks are in order, and each may be up to `slack` later than it was due. */

/* 0 if they are too few, or not steady. */
nanos ticks_period(const struct lengths *ticks, nanos slack);
/* Whether each deadline is worked out from the first, as in GStreamer and cyclictest. The small
 * errors of the rounds then fail to add up. */
bool ticks_keep_schedule(const struct lengths *ticks, nanos period, nanos slack);

#endif
