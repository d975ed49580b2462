/* The legend names the glyphs that are on the screen, and no others. */
#ifndef WW_UI_CHARTS_LEGEND_H
#define WW_UI_CHARTS_LEGEND_H

/* Of all that was drawn since the screen was erased. Returns the column after it. */
int legend_draw(int y);

#endif
