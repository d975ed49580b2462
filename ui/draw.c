#include "ui/draw.h"

#include <string.h>
#include <wchar.h>
#include <wctype.h>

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

void draw_keep_from_legend(enum role role)
{
    drawn[role] = false;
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
        setcchar(
            &last[role].cell, wide, style & ~A_COLOR,
            (short)(glyph == theme_glyph(role) ? theme_pair_of_glyph(role) : PAIR_NUMBER(style)),
            NULL);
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

void draw_bar_on(int y, int x, const char *bar, enum role behind)
{
    const short pair = theme_pair_on(ROLE_RUNNING, behind);
    draw_cell(y, x, ROLE_RUNNING, bar);
    if (!pair)
        return;
    drawn[behind] = true;
    mvchgat(y, x, 1, A_NORMAL, pair, NULL);
}

void draw_recolour(int y, int x, enum role role, attr_t style)
{
    mvchgat(y, x, 1, style, (short)PAIR_NUMBER(theme_style(role)), NULL);
}

static attr_t style_at(int y, int x)
{
    return mvinch(y, x) & A_ATTRIBUTES;
}

void draw_restyle_bar(int y, int x, enum role role)
{
    if (y < 0)
        return;
    const attr_t style = style_at(y, x) & (A_REVERSE | A_BOLD | A_UNDERLINE);
    const short pair = (short)PAIR_NUMBER(style_at(y, x));
    short restyled = (short)PAIR_NUMBER(theme_style(role));
    if (style & A_REVERSE) { /* a name that stands on a bar */
        draw_recolour(y, x, role, style);
    } else if (is_among(y, x, L"█#")) {
        draw_glyph(y, x, role);
    } else if (is_among(y, x, L"▁▂▃▄▅▆▇+")) {
        if (pair && pair == theme_pair_on(ROLE_RUNNING, ROLE_PREEMPTED))
            restyled = theme_pair_on(role, ROLE_PREEMPTED);
        else if (pair && pair == theme_pair_on(ROLE_RUNNING, ROLE_LOCK_WAIT))
            restyled = theme_pair_on(role, ROLE_LOCK_WAIT);
        drawn[role] = true;
        mvchgat(y, x, 1, A_NORMAL, restyled, NULL);
    }
}

void draw_restyle(int y, int x, int cells, enum role role)
{
    const attr_t style = theme_style(role);
    mvchgat(y, x, cells, style & ~A_COLOR, (short)PAIR_NUMBER(style), NULL);
}

bool draw_holds_letter(int y, int x)
{
    wchar_t found[2] = {0};
    return mvinnwstr(y, x, found, 1) > 0 && (iswalnum((wint_t)found[0]) || found[0] == L'_');
}

void draw_divider(int y, int x)
{
    if (is_among(y, x, L"█▇▆▅#"))
        draw_glyph(y, x, ROLE_DIVIDER);
}

void draw_highlight(int y, int x, enum role role)
{
    const bool is_reversed = style_at(y, x) & A_REVERSE;
    const short on_ground = theme_pair_on(role, ROLE_CURSOR);
    if (on_ground && !is_reversed)
        mvchgat(y, x, 1, A_BOLD, on_ground, NULL);
    else /* A block that is mostly ink would turn into a hole if it were reversed. */
        draw_recolour(y, x, role, is_among(y, x, L"█▇▆▓") ? A_NORMAL : A_REVERSE);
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
    if (style_at(y, x) & A_REVERSE) /* a box of a flame chart */
        return;
    /* In ASCII these also occur inside labels. */
    if (is_among(y, x, L" ─━┄╍·»≡≈×") || (is_among(y, x, L"-=.,") && is_among(y, x - 1, L"-=.,")))
        draw_text(y, x, role, glyph);
}
