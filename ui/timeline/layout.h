/* Shares the screen among the timeline's charts, rows and pane, and draws them. */
#ifndef WW_UI_TIMELINE_LAYOUT_H
#define WW_UI_TIMELINE_LAYOUT_H

#include "ui/timeline/state.h"

/* The rows of threads that a screen of this size usually has room for. */
size_t layout_room(void);
void layout_draw(struct view *view, struct area area);

#endif
