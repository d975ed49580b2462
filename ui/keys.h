/* Keys map to named actions in one table, which also feeds the help and the hint bar. */
#ifndef WW_UI_KEYS_H
#define WW_UI_KEYS_H

#include "present/pages/page.h"

enum action {
    ACTION_NONE,
    ACTION_NEXT_STALL,
    ACTION_PREVIOUS_STALL,
    ACTION_NEXT_CHANGE,
    ACTION_PREVIOUS_CHANGE,
    ACTION_PLAY,
    ACTION_WAKER,
    ACTION_WOKEN,
    ACTION_DRILL,
    ACTION_INSPECT,
    ACTION_SOURCE,
    ACTION_EDIT,
    ACTION_WATERFALL,
    ACTION_BACK,
    ACTION_WHAT_IF,
    ACTION_COPY,
    ACTION_ZOOM_IN,
    ACTION_ZOOM_OUT,
    ACTION_PAN_LEFT,
    ACTION_PAN_RIGHT,
    ACTION_LEFT,
    ACTION_RIGHT,
    ACTION_FIT,
    ACTION_FIT_ALL,
    ACTION_GO_TO,
    ACTION_DOWN,
    ACTION_UP,
    ACTION_PAGE_DOWN,
    ACTION_PAGE_UP,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_FILTER_THREAD,
    ACTION_FILTER_LOCK,
    ACTION_MARK,
    ACTION_CLEAR_FILTERS,
    ACTION_PROGRAM,
    ACTION_SEARCH,
    ACTION_NEXT_MATCH,
    ACTION_PREVIOUS_MATCH,
    ACTION_SORT,
    ACTION_REVERSE,
    ACTION_FOLD,
    ACTION_FOLD_ALL,
    ACTION_FLAME_CHART,
    ACTION_PIN,
    ACTION_CHOOSE_PINS,
    ACTION_RULER,
    ACTION_BOOKMARK,
    ACTION_NEXT_BOOKMARK,
    ACTION_BOOKMARKS,
    ACTION_REMOVE_BOOKMARK,
    ACTION_VIEW, /* the key's digit says which */
    ACTION_NEXT_VIEW,
    ACTION_PREVIOUS_VIEW,
    ACTION_NEXT_VARIANT,
    ACTION_PREVIOUS_VARIANT,
    ACTION_NEXT_SERVICE,
    ACTION_CLOCK,
    ACTION_MOUSE,
    ACTION_REDRAW,
    ACTION_HELP,
    ACTION_QUIT,
    ACTION_COUNT,
};

enum action keys_action(int key);
/* False for one that leaves the view whatever it is, and so need not wait until it is ready. */
bool keys_concern_a_view(enum action action);
/* Whether it moves the selection, or shows that the user means it. */
bool keys_choose(enum action action);
/* As many hints as fit, and always those for help and quitting. `actions` ends at ACTION_NONE. */
void keys_draw_hints(int y, const enum action *actions, bool has_help);
/* The whole table, as the help shows it. */
void keys_add_help(struct page *page);

#endif
