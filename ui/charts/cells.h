/* What the cells of a row are made of. */
#ifndef WW_UI_CHARTS_CELLS_H
#define WW_UI_CHARTS_CELLS_H

#include "ui/charts/axis.h"

/* A row of cells for each track. The caller frees them. */
struct state_times *cells_read(const struct analysis *analysis, const struct axis *axis,
                               const struct track *tracks, size_t count);
nanos cells_total_time(const struct state_times *times);

/* One row: the sum of theirs, divided by the number of them that make a full bar. */
struct state_times *cells_read_mean(const struct analysis *analysis, const struct axis *axis,
                                    const struct track *tracks, size_t count, double full);

static inline nanos cells_runnable(const struct state_times *times)
{
    return times->states[STATE_WOKEN] + times->states[STATE_PREEMPTED];
}

static inline bool cells_only_wait(const struct state_times *times)
{
    return times->states[STATE_WAITING] > 0 &&
           times->states[STATE_WAITING] == cells_total_time(times);
}

size_t cells_largest_state(const struct state_times *times);

#endif
