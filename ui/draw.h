/* Putting text on the screen. All of it is sanitised and clipped here. */
#ifndef WW_UI_DRAW_H
#define WW_UI_DRAW_H

#include "present/pages/page.h"
#include "ui/theme.h"

/* Whole rows of the screen. */
struct area {
    int top, height;
};

/* The part of the area from row `y` down. */
static inline struct area area_below(struct area area, int y)
{
    return (struct area){y, area.top + area.height - y};
}

/* An empty page as wide as the screen. */
static inline struct page screen_page(void)
{
    return (struct page){.width = COLS - 2};
}

void draw_erase(void);
/* Whether a glyph was drawn in that role since then. */
bool draw_has_drawn(enum role role);
/* As if it had not been, since the screen itself says what it means. */
void draw_keep_from_legend(enum role role);

/* These return the column after what they drew. */
int draw_within(int y, int x, int cells, attr_t style, const char *text);
int draw_text(int y, int x, enum role role, const char *text);
int draw_glyph(int y, int x, enum role role);
/* Ends one cell before the right edge. Returns the column where it begins. */
int draw_right(int y, enum role role, const char *text);
/* The role's glyph, from `x` to the right edge. */
void draw_fill(int y, int x, enum role role);
/* A rule across the screen, with a title in it. */
void draw_rule(int y, const char *title);
void draw_line(int y, const struct line *line, bool selected);
/* As many of its lines as fit. Returns the row after them. */
int draw_page(struct area area, const struct page *page);
/* Wraps the text, and returns the row after it. */
int draw_paragraph(struct area area, enum line_style style, const char *text);
/* Over the rows above the last, so that nothing moves. */
void draw_message(const char *text);
/* For a cell in which a thread ran, and otherwise was as ROLE_PREEMPTED or ROLE_LOCK_WAIT says.
 * Without the colours it is the bar alone. */
void draw_bar_on(int y, int x, const char *bar, enum role behind);
/* These change a cell that has been drawn: any, only a bar, only a high bar, and only a line or a
 * blank. */
void draw_recolour(int y, int x, enum role role, attr_t style);
void draw_restyle_bar(int y, int x, enum role role);
void draw_divider(int y, int x);
void draw_over_line(int y, int x, enum role role, const char *glyph);
/* Gives so many cells the role's style, whatever they hold. */
void draw_restyle(int y, int x, int cells, enum role role);
bool draw_holds_letter(int y, int x);
/* Makes a cell stand out in the role's colour, whatever it holds. */
void draw_highlight(int y, int x, enum role role);
/* The role's glyph on a blank or a tick. Text there is only highlighted, so it can still be read.
 */
void draw_marker(int y, int x, enum role role);
/* `glyph` is the theme's, so it needs no sanitising. */
void draw_cell(int y, int x, enum role role, const char *glyph);

#endif
