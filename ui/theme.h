/* Drawing asks for a role, never for a colour or a character. */
#ifndef WW_UI_THEME_H
#define WW_UI_THEME_H

#include <curses.h>

#include "analysis/tables/table.h"

enum role {
    ROLE_PLAIN,
    ROLE_FAINT,
    ROLE_STRONG,
    ROLE_BAR,
    ROLE_SELECTED,
    ROLE_KEY,
    ROLE_WARNING,
    ROLE_RULE,
    ROLE_TICK,
    ROLE_CURSOR,
    ROLE_POINTER,
    ROLE_BRANCH,

    ROLE_RUNNING,
    ROLE_WOKEN,
    ROLE_PREEMPTED,
    ROLE_LOCK_WAIT,
    ROLE_WAIT,
    ROLE_SLEEP,
    ROLE_UNKNOWN,

    ROLE_IDLE, /* in the order of enum level */
    ROLE_SERIAL,
    ROLE_UNDER,
    ROLE_FULL,
    ROLE_OVER,

    ROLE_IMPACT,
    ROLE_ON_PATH,
    ROLE_CHOSEN,
    ROLE_OTHERS,
    ROLE_LOAD,
    ROLE_SPAN,
    ROLE_SPAN_START,
    ROLE_MARK,
    ROLE_ARROW,
    ROLE_ARROW_UP,
    ROLE_ARROW_DOWN,
    ROLE_COUNT,
};

/* After term_open. */
void theme_init(void);
attr_t theme_style(enum role role);
/* One cell wide. */
const char *theme_glyph(enum role role);
/* A bar that is `eighths` high, from 1 to 8. */
const char *theme_bar(int eighths);
/* For text that stands in a run of the role's glyphs. */
attr_t theme_label_style(enum role role);
enum role theme_role_of(enum tone tone);

#endif
