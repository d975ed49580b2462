/* Drawing asks for a role, never for a colour or a character. */
#ifndef WW_UI_THEME_H
#define WW_UI_THEME_H

#include <curses.h>

#include "present/tables/glyphs.h"
#include "present/tables/table.h"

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
    ROLE_DNS,
    ROLE_UNSENT,
    ROLE_RETRANSMISSION,
    ROLE_ROUND_TRIP,
    ROLE_CONNECT,
    ROLE_LISTEN_QUEUE,
    ROLE_DISK,
    ROLE_MEMORY,
    ROLE_KERNEL_WAIT,
    ROLE_COLLECTOR,
    ROLE_QUOTA,
    ROLE_STEAL,
    ROLE_INTERRUPTS,
    ROLE_IDLE_CPU,
    ROLE_PREEMPTED,
    ROLE_WOKEN,
    ROLE_SLEEP,
    ROLE_IDLE,
    ROLE_UNKNOWN,
    ROLE_SPAN_START,
    ROLE_SPAN,
    ROLE_JOB,
    ROLE_CHOSEN,
    ROLE_OTHERS,
    ROLE_ARROW_UP,
    ROLE_ARROW_DOWN,
    ROLE_LIMIT,
    ROLE_LEVEL_IDLE, /* these five are in the order of enum level */
    ROLE_LEVEL_SERIAL,
    ROLE_LEVEL_UNDER,
    ROLE_LEVEL_FULL,
    ROLE_LEVEL_OVER,

    ROLE_KERNEL_CODE,
    ROLE_DIVIDER,
    ROLE_RUNNING_FRAME,
    ROLE_LOCK_FRAME,
    ROLE_WAIT_FRAME,
    ROLE_MARK,
    ROLE_ARROW,
    ROLE_COUNT,
};

/* After term_open. */
void theme_init(void);
attr_t theme_style(enum role role);
/* The role's colour in front of that of ROLE_PREEMPTED, ROLE_LOCK_WAIT or ROLE_CURSOR; 0 if the
 * terminal lacks the colours. */
short theme_pair_on(enum role role, enum role behind);
/* The pair in which the role's own glyph is drawn. With colours to tell them apart, some glyphs
 * are drawn solid. */
short theme_pair_of_glyph(enum role role);
/* One cell wide. */
const char *theme_glyph(enum role role);
/* What the legend says of the glyph; NULL if nothing. */
const char *theme_meaning(enum role role);
/* For text that stands in a run of the role's glyphs. */
attr_t theme_label_style(enum role role);
enum role theme_role_of(enum meaning meaning);

static inline enum role theme_role_of_level(enum level level)
{
    return (enum role)(ROLE_LEVEL_IDLE + level);
}

#endif
