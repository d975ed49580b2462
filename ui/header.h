/* The two rows above every view: the title and the tabs. */
#ifndef WW_UI_HEADER_H
#define WW_UI_HEADER_H

#include "ui/navigation.h"

#define TABS_ROW 1

void header_draw(const struct navigation *nav, const char *title, size_t warnings);
/* VIEW_TABS if there is none in that column. */
enum view_id header_tab_at(const struct navigation *nav, int x);

#endif
