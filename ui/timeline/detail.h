/* The pane under the timeline: what is happening at the cursor, and who waits for whom. */
#ifndef WW_UI_TIMELINE_DETAIL_H
#define WW_UI_TIMELINE_DETAIL_H

#include "ui/timeline/state.h"

/* Adds the lines that stand under the pane's rule. With `rows` or fewer, unless that is too few.
 * The stacks are added only as far as the threads have `spare` rows. */
void detail_fill(struct view *view, struct page *page, int rows, int spare);
struct label detail_title(const struct view *view);

#endif
