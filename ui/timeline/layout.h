/* Shares the screen among the timeline's charts, rows and pane, and draws them. */
#ifndef WW_UI_TIMELINE_LAYOUT_H
#define WW_UI_TIMELINE_LAYOUT_H

#include "ui/timeline/state.h"

void layout_draw(struct view *view, struct area area);

#endif
