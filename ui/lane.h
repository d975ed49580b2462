/* One track drawn across the screen. A cell that covers many slices shows their mix. */
#ifndef WW_UI_LANE_H
#define WW_UI_LANE_H

#include "ui/draw.h"

/* Cell i covers `step` from `from + i * step`, and stands in column `left + i`. */
struct scale {
    int left, cells;
    nanos from, step;
    nanos span; /* that was asked for */
};

/* For the whole screen but its first `left` columns. */
struct scale scale_of(int left, nanos from, nanos span);
int scale_column(const struct scale *scale, nanos time);
/* The middle of a cell. */
nanos scale_time(const struct scale *scale, int cell);

static inline bool lane_is_brief(const struct scale *scale, const struct slice *slice)
{
    return slice->end - slice->start < scale->step / 64;
}

/* A row of cells for each track. The caller frees what these two return. */
struct state_times *lane_state_times(const struct analysis *analysis, const struct scale *scale,
                                     const struct track *tracks, size_t count);
/* The path's step at each cell, or a blank; and one more blank. */
struct slice *lane_path_steps(const struct analysis *analysis, const struct scale *scale);

void lane_draw_ruler(const struct scale *scale, int y);
void lane_draw_concurrency(const struct analysis *analysis, const struct scale *scale, int y);
void lane_draw_path(const struct analysis *analysis, const struct scale *scale, int y);
void lane_draw_thread(const struct analysis *analysis, const struct scale *scale, int y,
                      thread_id thread, const struct state_times *cells);
/* Up to two rows. */
void lane_draw_legend(struct area area);
/* How much of the time the tracks ran, together. */
void lane_draw_load(const struct analysis *analysis, const struct scale *scale, int y,
                    const struct track *tracks, size_t count);
/* From the ruler down. `mark` may be 0. */
void lane_draw_cursor(const struct scale *scale, struct area lanes, nanos cursor, nanos mark);
/* Centres the longer text if it fits among the cells, else the shorter, cut if it must be. */
void lane_draw_label(const struct scale *scale, int y, int first, int end, attr_t style,
                     const char *longer, const char *shorter);

/* In strips.c. */

/* Who waits for the filtered objects at one moment. */
struct queue {
    uint32_t count;
    struct label names;
    thread_id holder; /* 0 if unknown */
    int brief;        /* the threads in slices far shorter than a cell */
};

struct queue lane_queue_at(const struct analysis *analysis, const struct scale *scale, nanos time);
/* Two rows: the holder, and the queue. */
void lane_draw_lock(const struct analysis *analysis, const struct scale *scale, int y);
void lane_draw_spans(const struct analysis *analysis, const struct scale *scale, int y,
                     uint32_t lane);
void lane_draw_cpu(const struct analysis *analysis, const struct scale *scale, int y, uint32_t cpu,
                   thread_id chosen);

#endif
