/* Draws the timeline's rows that are in sight: their names, their tracks, and the code on them. */
#ifndef WW_UI_TIMELINE_ROW_DRAWING_H
#define WW_UI_TIMELINE_ROW_DRAWING_H

#include "ui/timeline/state.h"

/* Returns the line of the screen after them. */
int row_drawing_draw(const struct view *view);

#endif
