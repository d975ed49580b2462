/* Moving by changes of state, and by wakers. */
#ifndef WW_UI_TIMELINE_STEPPING_H
#define WW_UI_TIMELINE_STEPPING_H

#include "ui/timeline/state.h"

/* Whose changes count: the stall's chain, else the rows in sight. */
const struct thread_set *stepping_threads(struct view *view);

void stepping_change(struct view *view, bool forward);
void stepping_waker(struct view *view);
void stepping_woken(struct view *view);

#endif
