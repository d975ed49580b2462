#include "ui/charts/axis.h"

#include "base/text.h"
#include "present/wording/clock.h"
#include "present/wording/shorten.h"

#define LABEL_CELLS_MIN 6
#define TICK_MARGIN 5

struct axis axis_between(int left, int right, nanos from, nanos length)
{
    struct axis axis = {.left = MIN(left, COLS / 3), .from = from, .length = length};
    axis.cells = MAX(COLS - axis.left - MIN(right, COLS / 3), 1);
    axis.step = MAX((length + axis.cells - 1) / axis.cells, 1);
    return axis;
}

struct axis axis_of(int left, nanos from, nanos length)
{
    return axis_between(left, 0, from, length);
}

int axis_column(const struct axis *axis, nanos time)
{
    return axis->left + (int)CLAMP((time - axis->from) / axis->step, 0, axis->cells - 1);
}

nanos axis_time(const struct axis *axis, int cell)
{
    return axis->from + axis->step * cell + axis->step / 2;
}

void axis_draw_title(const struct axis *axis, int y, const char *title)
{
    draw_within(y, 1, axis->left - 2, theme_style(ROLE_STRONG), title);
}

void axis_draw_scale(const struct axis *axis, int y, const char *value)
{
    draw_text(y, axis->left - 1 - text_width(value), ROLE_FAINT, value);
}

/* The smallest round length that leaves room between ticks for their digits; 0 if none does. */
static nanos tick_length(const struct analysis *analysis, const struct axis *axis)
{
    static const int ROUND[] = {1, 2, 5};
    for (nanos decade = 1; decade <= NANOS_MAX / 50; decade *= 10) {
        for (size_t i = 0; i < COUNT_OF(ROUND); i++) {
            const nanos tick = decade * ROUND[i];
            const int digits = text_width(clock_digits(analysis, axis_end(axis), tick).text);
            if (tick / axis->step >= digits + TICK_MARGIN)
                return tick;
        }
    }
    return 0;
}

/* Where a recording has left stretches out, a line runs along those that it has kept. */
static void mark_detail(const struct analysis *analysis, const struct axis *axis, int y)
{
    const struct label length = label("%s ", nanos_span(axis->length).text);
    draw_within(y, 1, axis->left - 2, theme_style(ROLE_FAINT), length.text);
    const int x = MAX(MIN(1 + text_width(length.text), axis->left - 8), 0);
    draw_text(y, draw_glyph(y, x, ROLE_SPAN), ROLE_FAINT, "detail ");
    for (int cell = 0; cell < axis->cells; cell++) {
        const nanos from = axis->from + cell * axis->step;
        const nanos to = MIN(from + axis->step, analysis->totals.end);
        if (detail_time(&analysis->trace->detail, DETAIL_NONE, from, to) < to - from)
            draw_glyph(y, axis->left + cell, ROLE_SPAN);
    }
}

void axis_draw_ruler(const struct analysis *analysis, const struct axis *axis, int y)
{
    const nanos tick = tick_length(analysis, axis);
    if (analysis->trace->detail.count)
        mark_detail(analysis, axis, y);
    else
        draw_within(y, 1, axis->left - 2, theme_style(ROLE_FAINT),
                    label("%s wide", nanos_span(axis->length).text).text);
    if (!tick)
        return;
    const nanos first = axis->from + ((clock_origin(analysis) - axis->from) % tick + tick) % tick;
    for (nanos time = first; time < axis_end(axis); time += tick) {
        const int x = draw_glyph(y, axis_column(axis, time), ROLE_TICK);
        const struct label text = clock_digits(analysis, time, tick);
        if (x + text_width(text.text) <= axis->left + axis->cells)
            draw_text(y, x, ROLE_FAINT, text.text);
    }
}

void axis_draw_label(const struct axis *axis, int y, int first, int end, attr_t style,
                     const char *longer, const char *shorter)
{
    const int room = end - first - 2;
    const struct label cut = shorten_sentence(longer, room - 4);
    /* The longer is still better where two thirds of it are left. */
    const bool keeps_sense = text_width(cut.text) <= room - 4 &&
                             text_width(cut.text) * 3 >= text_width(longer) * 2 &&
                             text_width(cut.text) > text_width(shorter) + 4;
    const char *text = text_width(longer) + 4 <= room ? longer : keeps_sense ? cut.text : shorter;
    if (room < MIN(text_width(text), LABEL_CELLS_MIN))
        return;
    const struct label padded =
        text_width(text) + 2 <= room ? label(" %s ", text) : shorten_name(text, room);
    const int indent = MAX(room - text_width(padded.text), 0) / 2;
    draw_within(y, axis->left + first + 1 + indent, room, style, padded.text);
}

void axis_draw_cursor(const struct axis *axis, struct area rows, nanos cursor, nanos mark)
{
    const int x = axis_column(axis, cursor);
    if (mark)
        draw_marker(rows.top, axis_column(axis, mark), ROLE_MARK);
    draw_marker(rows.top, x, ROLE_CURSOR);
    for (int y = rows.top + 1; y < rows.top + rows.height; y++)
        draw_highlight(y, x, ROLE_CURSOR);
}
