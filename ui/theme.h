/* Drawing asks for a role, never for a colour or a character. */
#ifndef WW_UI_THEME_H
#define WW_UI_THEME_H

#include <curses.h>

#include "analysis/tables/table.h"

#define THEME_SHADES 4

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

    /* The legend lists these in this order. */
    ROLE_RUNNING,
    ROLE_ON_PATH,
    ROLE_LOCK_WAIT,
    ROLE_KERNEL_LOCK,
    ROLE_WAIT,
    ROLE_PEER,
    ROLE_DISK,
    ROLE_MEMORY,
    ROLE_COLLECTOR,
    ROLE_QUOTA,
    ROLE_PREEMPTED,
    ROLE_WOKEN,
    ROLE_SLEEP,
    ROLE_IDLE,
    ROLE_UNKNOWN,
    ROLE_SPAN,
    ROLE_CHOSEN,
    ROLE_OTHERS,

    ROLE_LIMIT,
    ROLE_KERNEL_CODE,
    ROLE_JOB,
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
/* What the legend says of the glyph; NULL if nothing. */
const char *theme_meaning(enum role role);
/* A shade from 1, the lightest, to THEME_SHADES. */
const char *theme_shade(int shade);
/* A bar that is `eighths` high, from 1 to 8. */
const char *theme_bar(int eighths);
/* For text that stands in a run of the role's glyphs. */
attr_t theme_label_style(enum role role);
enum role theme_role_of(enum tone tone);

#endif
