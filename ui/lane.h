/* One track drawn across the screen. A cell that covers many slices shows their mix. */
#ifndef WW_UI_LANE_H
#define WW_UI_LANE_H

#include "ui/draw.h"

/* Cell i covers `step` from `from + i * step`, and stands in column `left + i`. */
struct scale {
    int left, cells;
    nanos from, step;
};

int scale_column(const struct scale *scale, nanos time);

void lane_draw_ruler(const struct scale *scale, int y);
void lane_draw_concurrency(const struct analysis *analysis, const struct scale *scale, int y);
void lane_draw_path(const struct analysis *analysis, const struct scale *scale, int y);
void lane_draw_thread(const struct analysis *analysis, const struct scale *scale, int y,
                      thread_id thread);
/* Up to two rows. */
void lane_draw_legend(struct area area);

#endif
