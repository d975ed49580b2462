/* A row of steps: the critical path, or what held up a stall. */
#ifndef WW_UI_CHARTS_STEPS_H
#define WW_UI_CHARTS_STEPS_H

#include "ui/charts/axis.h"

/* The step of a walk at each cell, or a blank; and one more blank. The walk is that of `why`, or
 * with none the critical path. The caller frees them. */
struct slice *steps_find(const struct analysis *analysis, const struct axis *axis,
                         const struct why *why);
/* Draws what steps_find gave for the same `why`. */
void steps_draw(const struct analysis *analysis, const struct axis *axis, int y,
                const struct why *why, const struct slice *steps);

#endif
