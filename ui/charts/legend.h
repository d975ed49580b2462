/* Names the glyphs that have been drawn on this screen. */
#ifndef WW_UI_CHARTS_LEGEND_H
#define WW_UI_CHARTS_LEGEND_H

/* That it needs, for all of them. */
int legend_rows(void);
/* In so many rows, of which the last is `bottom`. */
void legend_draw(int bottom, int rows);

#endif
