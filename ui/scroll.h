/* A selection among rows, and which of them are on the screen. Written once for every view. */
#ifndef WW_UI_SCROLL_H
#define WW_UI_SCROLL_H

#include "ui/keys.h"

struct scroll {
    size_t selected, top;
    size_t count;
    size_t height;
    uint64_t last_query; /* a hash of what was last searched for among the rows */
    int y;               /* of the first row on the screen */
};

/* Call before drawing: keeps the selection among the rows and in sight. */
void scroll_fit(struct scroll *scroll, size_t count, int height);
/* False if the action is not one that moves a selection. */
bool scroll_act(struct scroll *scroll, enum action action);
/* The row after the last one in sight. */
size_t scroll_end(const struct scroll *scroll);
/* Selects the row at `y`, if there is one. */
bool scroll_click(struct scroll *scroll, int y);
/* Selects the next row that matches, going round the end. */
bool scroll_find(struct scroll *scroll, bool forward, bool (*matches)(void *context, size_t row),
                 void *context);

#endif
