/* One track drawn across the screen. A cell that covers many slices shows their mix. */
#ifndef WW_UI_CHARTS_TRACKS_H
#define WW_UI_CHARTS_TRACKS_H

#include "ui/charts/axis.h"

/* A row of cells for each track. The caller frees what these two return. */
struct state_times *tracks_state_times(const struct analysis *analysis, const struct axis *axis,
                                       const struct track *tracks, size_t count);
/* The path's step at each cell, or a blank; and one more blank. */
struct slice *tracks_path_steps(const struct analysis *analysis, const struct axis *axis);

void tracks_draw_concurrency(const struct analysis *analysis, const struct axis *axis, int y);
void tracks_draw_path(const struct analysis *analysis, const struct axis *axis, int y);
void tracks_draw_thread(const struct analysis *analysis, const struct axis *axis, int y,
                        thread_id thread, const struct state_times *cells);
/* Up to two rows. */
void tracks_draw_legend(struct area area);
/* How much of the time the tracks ran, together. */
void tracks_draw_load(const struct analysis *analysis, const struct axis *axis, int y,
                      const struct track *tracks, size_t count);

#endif
