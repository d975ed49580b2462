/* A track drawn across the screen. A cell that covers many slices shows their mix. */
#ifndef WW_UI_CHARTS_TRACKS_H
#define WW_UI_CHARTS_TRACKS_H

#include "explain/jobs/latencies.h"
#include "ui/charts/axis.h"

/* A row of cells for each track. The caller frees them. */
struct state_times *tracks_state_times(const struct analysis *analysis, const struct axis *axis,
                                       const struct track *tracks, size_t count);
nanos tracks_total_time(const struct state_times *times);

/* One row: the sum of theirs, divided by the number of them that make a full bar. */
struct state_times *tracks_mean_times(const struct analysis *analysis, const struct axis *axis,
                                      const struct track *tracks, size_t count, double full);

static inline nanos tracks_runnable(const struct state_times *times)
{
    return times->states[STATE_WOKEN] + times->states[STATE_PREEMPTED];
}

static inline bool tracks_only_waits(const struct state_times *times)
{
    return times->states[STATE_WAITING] > 0 &&
           times->states[STATE_WAITING] == tracks_total_time(times);
}

size_t tracks_largest_state(const struct state_times *times);
/* Of a slice or a step that wants a CPU. It is `usual` unless that has a reason. */
enum role tracks_role_of_runnable(const struct analysis *analysis, const struct slice *slice,
                                  enum role usual);
enum role tracks_role_of_wait(const struct analysis *analysis, thread_id thread,
                              const struct slice *wait);
/* It reads about so many `blocks` to find the brief waits for locks. */
void tracks_draw_thread(const struct analysis *analysis, const struct axis *axis, int y,
                        thread_id thread, const struct state_times *cells, int blocks);
/* Only its waits, where the cells hold nothing else. Those may be of a whole group. */
void tracks_draw_waits(const struct analysis *analysis, const struct axis *axis, int y,
                       thread_id thread, const struct state_times *cells);
/* Only the running, and the wanting to. */
void tracks_draw_bars(const struct axis *axis, int y, const struct state_times *cells);

/* A bar for the slowest job of each column, on a logarithmic scale from the median up. */
void tracks_draw_slowest(const struct axis *axis, int y, const struct latency_grid *grid);

#endif
