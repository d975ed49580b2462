/* What is on the screen around every view: the header, the tabs and messages. */
#ifndef WW_UI_FRAME_H
#define WW_UI_FRAME_H

#include "ui/scene.h"

#define TABS_ROW 1

void frame_draw_top(const struct scene *scene, const char *title, size_t warnings);
void frame_draw_message(const struct scene *scene);
/* VIEW_TABS if there is none in that column. */
enum view_id frame_tab_at(int x);

#endif
