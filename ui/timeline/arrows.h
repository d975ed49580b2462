/* What is drawn across the timeline's rows: the critical path, and who woke whom. */
#ifndef WW_UI_TIMELINE_ARROWS_H
#define WW_UI_TIMELINE_ARROWS_H

#include "ui/timeline/state.h"

/* Over rows that have just been drawn. `steps` are from steps_find, or NULL for no path. */
void arrows_draw(const struct view *view, const struct slice *steps);

#endif
