#include "ui/charts/legend.h"

#include "base/text.h"
#include "ui/draw.h"

#define GAP 2

static bool is_listed(enum role role)
{
    return theme_meaning(role) && draw_has_drawn(role);
}

/* Draws only if `bottom` is not negative. Returns the rows that it takes. */
static int set_out(int bottom, int rows, int gap)
{
    int row = 0;
    int x = 1;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (!is_listed(role))
            continue;
        /* Glyphs of one meaning share it. */
        const bool shares = role + 1 < ROLE_COUNT && is_listed(role + 1) &&
                            strcmp(theme_meaning(role), theme_meaning(role + 1)) == 0;
        const int cells = 2 + shares + text_width(theme_meaning(role));
        if (x > 1 && x + cells > COLS) {
            row++;
            x = 1;
        }
        const int y = bottom - rows + 1 + row;
        if (bottom >= 0 && row < rows)
            draw_text(y, draw_glyph(y, x, role) + 1, ROLE_FAINT, shares ? "" : theme_meaning(role));
        x += shares ? 1 : cells + gap;
    }
    return row + 1;
}

int legend_rows(void)
{
    return set_out(-1, 0, 1);
}

void legend_draw(int bottom, int rows)
{
    for (int y = bottom - rows + 1; y <= bottom; y++)
        draw_fill(y, 0, ROLE_PLAIN);
    set_out(bottom, rows, set_out(-1, 0, GAP) <= rows ? GAP : 1);
}
