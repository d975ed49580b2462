#include "ui/draw.h"

#include <string.h>
#include <wchar.h>

#include "base/text.h"
#include "present/wording/shorten.h"

#define MESSAGE_ROWS_MAX 3

static bool drawn[ROLE_COUNT];

void draw_erase(void)
{
    erase();
    memset(drawn, 0, sizeof drawn);
}

bool draw_has_drawn(enum role role)
{
    return drawn[role];
}

int draw_within(int y, int x, int cells, attr_t style, const char *text)
{
    if (x < 0 || y < 0 || y >= LINES)
        return x;
    struct buffer safe = {0};
    const int used = text_fit(&safe, text, MIN(cells, COLS - x));
    attrset(style);
    mvaddstr(y, x, buffer_text(&safe));
    attrset(A_NORMAL); /* or the next glyph would have this style as well as its own */
    VEC_FREE(&safe);
    return x + used;
}

int draw_text(int y, int x, enum role role, const char *text)
{
    return draw_within(y, x, COLS, theme_style(role), text);
}

void draw_cell(int y, int x, enum role role, const char *glyph)
{
    /* Converting each cell's glyph anew would take a tenth of a redraw. */
    static struct {
        const char *glyph;
        cchar_t cell;
    } last[ROLE_COUNT];
    if (last[role].glyph != glyph) {
        const attr_t style = theme_style(role);
        wchar_t wide[2] = {0};
        mbstowcs(wide, glyph, 1);
        /* In colour, wanting a CPU is as solid as it is behind a bar. */
        const bool is_solid = role == ROLE_PREEMPTED && glyph == theme_glyph(role);
        setcchar(&last[role].cell, wide, style & ~A_COLOR,
                 (short)(is_solid ? theme_pair_on_preempted(role) : PAIR_NUMBER(style)), NULL);
        last[role].glyph = glyph;
    }
    drawn[role] = true;
    mvadd_wchnstr(y, x, &last[role].cell, 1);
}

int draw_glyph(int y, int x, enum role role)
{
    draw_cell(y, x, role, theme_glyph(role));
    return x + 1;
}

int draw_right(int y, enum role role, const char *text)
{
    const int x = MAX(COLS - 1 - text_width(text), 0);
    draw_text(y, x, role, text);
    return x;
}

void draw_fill(int y, int x, enum role role)
{
    while (x < COLS)
        x = draw_glyph(y, x, role);
}

void draw_rule(int y, const char *title)
{
    draw_fill(y, 0, ROLE_RULE);
    draw_text(y, 1, ROLE_STRONG, label(" %s ", shorten_sentence(title, COLS - 4).text).text);
}

void draw_line(int y, const struct line *line, bool selected)
{
    static const enum role ROLES[] = {
        [LINE_PLAIN] = ROLE_PLAIN, [LINE_HEADING] = ROLE_STRONG,  [LINE_TITLES] = ROLE_FAINT,
        [LINE_NOTE] = ROLE_FAINT,  [LINE_WARNING] = ROLE_WARNING,
    };
    if (selected) {
        draw_fill(y, 0, ROLE_SELECTED);
        draw_text(y, 0, ROLE_SELECTED, theme_glyph(ROLE_POINTER));
    }
    draw_text(y, 1, selected ? ROLE_SELECTED : ROLES[line->style], line->text);
    for (size_t i = 0; i < line->runs.count; i++) {
        const struct colour_run *run = &line->runs.items[i];
        mvchgat(y, 1 + run->start, run->cells, A_NORMAL,
                (short)PAIR_NUMBER(theme_style(theme_role_of(run->meaning))), NULL);
    }
}

int draw_page(struct area area, const struct page *page)
{
    int shown = 0;
    for (; shown < area.height && (size_t)shown < page->lines.count; shown++)
        draw_line(area.top + shown, &page->lines.items[shown], false);

    return area.top + shown;
}

int draw_paragraph(struct area area, enum line_style style, const char *text)
{
    struct page page = screen_page();
    page_add_text(&page, style, 0, text);
    const int y = draw_page(area, &page);
    page_free(&page);
    return y;
}

void draw_message(const char *text)
{
    struct page message = screen_page();
    page_add_text(&message, LINE_WARNING, 0, text);
    const int rows = MIN((int)message.lines.count, MESSAGE_ROWS_MAX);
    for (int y = LINES - 1 - rows; y < LINES - 1; y++)
        draw_fill(y, 0, ROLE_PLAIN);
    draw_page((struct area){LINES - 1 - rows, rows}, &message);
    page_free(&message);
}

static bool is_among(int y, int x, const wchar_t *glyphs)
{
    wchar_t found[2] = {0};
    return y >= 0 && mvinnwstr(y, x, found, 1) > 0 && wcschr(glyphs, found[0]);
}

void draw_bar_on_preempted(int y, int x, const char *bar)
{
    const short pair = theme_pair_on_preempted(ROLE_RUNNING);
    if (!pair)
        return;
    drawn[ROLE_PREEMPTED] = true;
    draw_cell(y, x, ROLE_RUNNING, bar);
    mvchgat(y, x, 1, A_NORMAL, pair, NULL);
}

void draw_restyle_bar(int y, int x, enum role role)
{
    if (is_among(y, x, L"█#")) {
        draw_glyph(y, x, role);
    } else if (is_among(y, x, L"▁▂▃▄▅▆▇+")) {
        const short pair = (short)PAIR_NUMBER(mvinch(y, x) & A_COLOR);
        const bool on_preempted = pair && pair == theme_pair_on_preempted(ROLE_RUNNING);
        drawn[role] = true;
        mvchgat(
            y, x, 1, A_NORMAL,
            (short)(on_preempted ? theme_pair_on_preempted(role) : PAIR_NUMBER(theme_style(role))),
            NULL);
    }
}

void draw_restyle(int y, int x, int cells, enum role role)
{
    const attr_t style = theme_style(role);
    mvchgat(y, x, cells, style & ~A_COLOR, (short)PAIR_NUMBER(style), NULL);
}

void draw_highlight(int y, int x, enum role role)
{
    /* A block that is mostly ink would turn into a hole if it were reversed. */
    mvchgat(y, x, 1, is_among(y, x, L"█▇▆▓") ? A_NORMAL : A_REVERSE,
            (short)PAIR_NUMBER(theme_style(role)), NULL);
}

void draw_marker(int y, int x, enum role role)
{
    if (is_among(y, x, L" ╷|"))
        draw_glyph(y, x, role);
    else
        draw_highlight(y, x, role);
}

void draw_over_line(int y, int x, enum role role, const char *glyph)
{
    /* In ASCII these also occur inside labels. */
    if (is_among(y, x, L" ─━┄╍·»≡≈×") || (is_among(y, x, L"-=.,") && is_among(y, x - 1, L"-=.,")))
        draw_text(y, x, role, glyph);
}
