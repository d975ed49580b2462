/* The pane under the timeline: what is happening at the cursor, and who waits for whom. */
#ifndef WW_UI_TIMELINE_DETAIL_H
#define WW_UI_TIMELINE_DETAIL_H

#include "ui/draw.h"
#include "ui/timeline/timeline.h"

/* Enough for a chain of three threads. */
#define DETAIL_ROWS 7

void detail_draw(struct view *view, struct area area);

#endif
