/* The stacks at the cursor, for the rows that the timeline has to spare. */
#ifndef WW_UI_TIMELINE_STACK_PANE_H
#define WW_UI_TIMELINE_STACK_PANE_H

#include "ui/timeline/state.h"

/* Where a thread is in a slice of its own at `time`: for one that runs, by its nearest sample. */
stack_id stack_pane_stack_of(const struct analysis *analysis, const struct slice *slice,
                             nanos time);
/* Adds at most `rows` lines: the stack of the chain's first thread, and beside it that of its last.
 */
void stack_pane_fill(const struct view *view, struct page *page, const struct wait_chain *chain,
                     int rows);

#endif
