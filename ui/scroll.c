#include "ui/scroll.h"

static size_t less_by(size_t value, size_t amount)
{
    return value > amount ? value - amount : 0;
}

void scroll_fit(struct scroll *scroll, size_t count, int height)
{
    scroll->count = count;
    scroll->height = (size_t)MAX(height, 1);
    scroll->selected = MIN(scroll->selected, less_by(count, 1));
    scroll->top =
        CLAMP(scroll->top, less_by(scroll->selected + 1, scroll->height), scroll->selected);
    scroll->top = MIN(scroll->top, less_by(count, scroll->height));
}

bool scroll_act(struct scroll *scroll, enum action action)
{
    const bool by_page = action == ACTION_PAGE_DOWN || action == ACTION_PAGE_UP;
    const size_t rows = by_page ? scroll->height : 1;
    if (action == ACTION_DOWN || action == ACTION_PAGE_DOWN) {
        scroll->selected += rows;
        scroll->top += by_page ? rows : 0;
    } else if (action == ACTION_UP || action == ACTION_PAGE_UP) {
        scroll->selected = less_by(scroll->selected, rows);
        scroll->top = less_by(scroll->top, by_page ? rows : 0);
    } else if (action == ACTION_FIRST || action == ACTION_LAST) {
        scroll->selected = action == ACTION_FIRST ? 0 : scroll->count;
    } else {
        return false;
    }
    scroll_fit(scroll, scroll->count, (int)scroll->height);
    return true;
}

size_t scroll_end(const struct scroll *scroll)
{
    return MIN(scroll->top + scroll->height, scroll->count);
}

bool scroll_click(struct scroll *scroll, int y)
{
    const bool on_row =
        y >= scroll->y && scroll->top + (size_t)(y - scroll->y) < scroll_end(scroll);
    if (on_row)
        scroll->selected = scroll->top + (size_t)(y - scroll->y);
    return on_row;
}

bool scroll_find(struct scroll *scroll, bool forward, bool (*matches)(void *context, size_t row),
                 void *context)
{
    for (size_t tries = 0, row = scroll->selected; tries < scroll->count; tries++) {
        row = (row + (forward ? 1 : scroll->count - 1)) % scroll->count;
        if (matches(context, row)) {
            scroll->selected = row;
            return true;
        }
    }
    return false;
}
