/* A track drawn across the screen. A cell that covers many slices shows their mix. */
#ifndef WW_UI_CHARTS_TRACKS_H
#define WW_UI_CHARTS_TRACKS_H

#include "explain/jobs/latencies.h"
#include "ui/charts/axis.h"

/* A row of cells for each track. The caller frees them. */
struct state_times *tracks_state_times(const struct analysis *analysis, const struct axis *axis,
                                       const struct track *tracks, size_t count);
nanos tracks_total_time(const struct state_times *times);

void tracks_draw_thread(const struct analysis *analysis, const struct axis *axis, int y,
                        thread_id thread, const struct state_times *cells);
/* How much of the time the tracks ran, together. */
void tracks_draw_load(const struct analysis *analysis, const struct axis *axis, int y,
                      const struct track *tracks, size_t count);

/* A bar for the slowest job of each column, on a logarithmic scale from the median up. */
void tracks_draw_slowest(const struct axis *axis, int y, const struct latency_grid *grid);

/* The step of a walk at each cell, or a blank; and one more blank. The walk is that of `why`, or
 * with none the critical path. The caller frees them. */
struct slice *tracks_steps(const struct analysis *analysis, const struct axis *axis,
                           const struct why *why);
/* Draws what tracks_steps gave for the same `why`. */
void tracks_draw_steps(const struct analysis *analysis, const struct axis *axis, int y,
                       const struct why *why, const struct slice *steps);

#endif
