/* A track drawn across the screen. A cell that covers many slices shows their mix. */
#ifndef WW_UI_CHARTS_TRACKS_H
#define WW_UI_CHARTS_TRACKS_H

#include "explain/jobs/latencies.h"
#include "ui/charts/cells.h"

/* It reads about so many `blocks` to find what brief waits are for. Where it draws those in place
 * of a sliver of running, it takes that out of the cell. */
void tracks_draw_thread(const struct analysis *analysis, const struct axis *axis, int y,
                        thread_id thread, struct state_times *cells, int blocks);
/* Only the running, and the wanting to. */
void tracks_draw_bars(const struct axis *axis, int y, const struct state_times *cells);

/* A bar for the slowest job of each column, on a logarithmic scale from the median up. */
void tracks_draw_slowest(const struct axis *axis, int y, const struct latency_grid *grid);

#endif
