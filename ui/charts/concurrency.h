/* How many threads run or want to, over time. */
#ifndef WW_UI_CHARTS_CONCURRENCY_H
#define WW_UI_CHARTS_CONCURRENCY_H

#include "ui/charts/axis.h"

/* With fewer rows than this it has no scale and no names. */
#define CONCURRENCY_CHART_ROWS_MIN 3

/* Draws its title and scale too, to the left of the axis. */
void concurrency_draw(const struct analysis *analysis, const struct axis *axis, struct area area);

#endif
