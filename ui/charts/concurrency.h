/* How many threads run or want to, over time. */
#ifndef WW_UI_CHARTS_CONCURRENCY_H
#define WW_UI_CHARTS_CONCURRENCY_H

#include "ui/charts/axis.h"

/* Draws its title and scale too, to the left of the axis. Of several rows, the last names the
 * levels. */
void concurrency_draw(const struct analysis *analysis, const struct axis *axis, struct area area);

#endif
