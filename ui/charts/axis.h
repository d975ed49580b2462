/* Time across the screen, which all the charts share. */
#ifndef WW_UI_CHARTS_AXIS_H
#define WW_UI_CHARTS_AXIS_H

#include "ui/draw.h"

/* Cell i covers `step` from `from + i * step`, and stands in column `left + i`. */
struct axis {
    int left, cells;
    nanos from, step;
    nanos length; /* that was asked for */
};

/* For the whole screen but its first `left` columns. */
struct axis axis_of(int left, nanos from, nanos length);
/* The same, leaving the last `right` columns free too. */
struct axis axis_between(int left, int right, nanos from, nanos length);
int axis_column(const struct axis *axis, nanos time);
/* The middle of a cell. */
nanos axis_time(const struct axis *axis, int cell);

static inline nanos axis_end(const struct axis *axis)
{
    return axis->from + axis->step * axis->cells;
}

static inline struct columns axis_columns(const struct axis *axis)
{
    return (struct columns){axis->from, axis->step, (size_t)axis->cells};
}

static inline bool axis_is_brief(const struct axis *axis, const struct slice *slice)
{
    return slice->end - slice->start < axis->step / 64;
}

/* These two stand to the left of the axis: the first at the edge, the second next to the cells. */
void axis_draw_title(const struct axis *axis, int y, const char *title);
void axis_draw_scale(const struct axis *axis, int y, const char *value);
void axis_draw_ruler(const struct analysis *analysis, const struct axis *axis, int y);
/* From the ruler down. `mark` may be 0. */
void axis_draw_cursor(const struct axis *axis, struct area rows, nanos cursor, nanos mark);
/* Centres the longer text if it fits among the cells, else the shorter, cut if it must be. */
void axis_draw_label(const struct axis *axis, int y, int first, int end, attr_t style,
                     const char *longer, const char *shorter);

#endif
