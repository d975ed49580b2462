/* The last few stretches of time in which something held, such as a CPU being idle. A wait for a
 * CPU is explained when it ends, by looking back at these. What has been forgotten explains
 * nothing.
 */
#ifndef WW_TRACK_SCHED_STRETCHES_H
#define WW_TRACK_SCHED_STRETCHES_H

#include "base/mem.h"
#include "base/nanos.h"

#define STRETCHES_KEPT 16

struct stretch {
    nanos start, end;
};

/* A zeroed one is empty. */
struct stretches {
    struct stretch ring[STRETCHES_KEPT];
    uint64_t added;
};

static inline size_t stretches_count(const struct stretches *stretches)
{
    return MIN(stretches->added, STRETCHES_KEPT);
}

/* The oldest that is kept has index 0. */
static inline struct stretch stretches_at(const struct stretches *stretches, size_t index)
{
    const uint64_t oldest = stretches->added - stretches_count(stretches);
    return stretches->ring[(oldest + index) % STRETCHES_KEPT];
}

/* A stretch of no length at time 0, if there is none. */
static inline struct stretch *stretches_last(struct stretches *stretches)
{
    return &stretches->ring[(stretches->added - 1) % STRETCHES_KEPT];
}

/* `stretch` follows the others. It is joined to the last if no more than `gap` lies between. */
static inline void stretches_add(struct stretches *stretches, struct stretch stretch, nanos gap)
{
    if (stretches->added && stretch.start - stretches_last(stretches)->end <= gap)
        stretches_last(stretches)->end = stretch.end;
    else
        stretches->ring[stretches->added++ % STRETCHES_KEPT] = stretch;
}

static inline nanos stretches_overlap(const struct stretches *stretches, struct stretch with)
{
    nanos total = 0;
    for (size_t i = 0; i < stretches_count(stretches); i++)
        total +=
            nanos_overlap(stretches->ring[i].start, stretches->ring[i].end, with.start, with.end);
    return total;
}

#endif
