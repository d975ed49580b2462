#include "ui/charts/axis.h"

#include "base/text.h"

#define LABEL_CELLS_MIN 6

struct axis axis_of(int left, nanos from, nanos length)
{
    struct axis axis = {.left = MIN(left, COLS / 3), .from = from, .length = length};
    axis.cells = MAX(COLS - axis.left, 1);
    axis.step = MAX((length + axis.cells - 1) / axis.cells, 1);
    return axis;
}

int axis_column(const struct axis *axis, nanos time)
{
    return axis->left + (int)CLAMP((time - axis->from) / axis->step, 0, axis->cells - 1);
}

nanos axis_time(const struct axis *axis, int cell)
{
    return axis->from + axis->step * cell + axis->step / 2;
}

void axis_draw_ruler(const struct axis *axis, int y)
{
    static const int ROUND[] = {1, 2, 5};
    const nanos end = axis->from + axis->step * axis->cells;
    draw_within(y, 1, axis->left - 2, theme_style(ROLE_FAINT),
                label("%s wide", nanos_span(axis->length).text).text);
    nanos tick = 1;
    nanos decade = 1;
    for (size_t i = 1; tick / axis->step < text_width(nanos_moment(end, tick).text) + 4; i++) {
        if (decade > NANOS_MAX / 50)
            return;
        decade *= i % COUNT_OF(ROUND) ? 1 : 10;
        tick = decade * ROUND[i % COUNT_OF(ROUND)];
    }
    for (nanos time = (axis->from + tick - 1) / tick * tick; time < end; time += tick) {
        const int x = draw_glyph(y, axis_column(axis, time), ROLE_TICK);
        const struct label text = nanos_moment(time, tick);
        if (x + text_width(text.text) <= COLS)
            draw_text(y, x, ROLE_FAINT, text.text);
    }
}

void axis_draw_label(const struct axis *axis, int y, int first, int end, attr_t style,
                     const char *longer, const char *shorter)
{
    const int room = end - first - 2;
    const char *text = text_width(longer) + 4 <= room ? longer : shorter;
    if (room < MIN(text_width(text), LABEL_CELLS_MIN))
        return;
    const struct label padded = label(text_width(text) + 2 <= room ? " %s " : "%s", text);
    const int indent = MAX(room - text_width(padded.text), 0) / 2;
    draw_within(y, axis->left + first + 1 + indent, room, style, padded.text);
}

void axis_draw_cursor(const struct axis *axis, struct area rows, nanos cursor, nanos mark)
{
    const int x = axis_column(axis, cursor);
    if (mark)
        draw_glyph(rows.top, axis_column(axis, mark), ROLE_MARK);
    draw_glyph(rows.top, x, ROLE_CURSOR);
    for (int y = rows.top + 1; y < rows.top + rows.height; y++)
        mvchgat(y, x, 1, A_REVERSE, (short)PAIR_NUMBER(theme_style(ROLE_CURSOR)), NULL);
}
