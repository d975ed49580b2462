#include "ui/charts/legend.h"

#include "base/text.h"
#include "ui/draw.h"

static bool is_listed(enum role role)
{
    return theme_meaning(role) && draw_has_drawn(role);
}

/* With `gap` after each glyph and each entry. */
static int width_of(int gap)
{
    int width = 0;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        width += is_listed(role) ? text_width(theme_meaning(role)) + 2 + 2 * gap : 0;
    return width;
}

int legend_draw(int y)
{
    const int gap = width_of(1) <= COLS;
    int x = 1;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (is_listed(role) && x + 1 + gap + text_width(theme_meaning(role)) <= COLS)
            x = draw_text(y, draw_glyph(y, x, role) + gap, ROLE_FAINT, theme_meaning(role)) + 1 +
                gap;
    return x;
}
