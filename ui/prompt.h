/* A line that the user types. */
#ifndef WW_UI_PROMPT_H
#define WW_UI_PROMPT_H

#include "ui/draw.h"

/* False if the key is not one that edits. */
bool prompt_key(struct label *typed, int key);
void prompt_draw(int y, const char *opening, const struct label *typed);

/* A search, on a screen that asks for nothing else. A zeroed one is idle. */
struct search_prompt {
    struct label query;
    bool is_typing;
};

enum search_order {
    SEARCH_ORDER_NONE, /* the key is not the search's */
    SEARCH_ORDER_WAIT,
    SEARCH_ORDER_NEXT,
    SEARCH_ORDER_PREVIOUS,
};

/* Takes `/`, what is typed after it, `n` and `N`, and says what to do. */
enum search_order prompt_search_key(struct search_prompt *search, int key);

#endif
