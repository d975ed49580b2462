/* What the user puts on an axis: the cursor, the start of a range, the ruler, bookmarks, and the
 * matches of a search. */
#ifndef WW_UI_MARKS_H
#define WW_UI_MARKS_H

#include "ui/navigation.h"

/* On the row of times at the top of the area, and down its other rows. Call it after those. */
void marks_draw(const struct view *view, struct area area);
/* What the ruler measures, or the note of the bookmark at the cursor; or "". */
struct label marks_status(const struct navigation *nav);

/* Lays the ruler from the cursor, then fixes its other end, then takes it away. */
void marks_use_ruler(struct navigation *nav);

/* The bookmark that the selection has already, or else a new one for it. False if it has no time.
 */
bool marks_bookmark_here(struct navigation *nav, struct bookmark *bookmark);
void marks_set_bookmark(struct navigation *nav, const struct bookmark *bookmark);
/* That of the selection. */
void marks_remove_bookmark(struct navigation *nav);
void marks_show_bookmark(struct navigation *nav, const struct bookmark *bookmark);
void marks_show_next_bookmark(struct navigation *nav);

#endif
