/* Bars and shades as text, in ASCII where the terminal needs that. */
#ifndef WW_PRESENT_TABLES_GLYPHS_H
#define WW_PRESENT_TABLES_GLYPHS_H

#include "base/label.h"
#include "model/slice.h"

#define GLYPH_SHADES 3

/* One cell of a bar that is `eighths` high, from 1 to 8. */
const char *glyphs_bar(int eighths);
/* A bar that fills `share` of so many cells, padded to all of them. It is never nothing unless the
 * share is. */
struct label glyphs_bar_across(double share, int cells);
/* A blank for none, and a denser shade from `ratio` on, and again from its square on. */
const char *glyphs_shade(int64_t count, int64_t ratio);
/* One cell, which is higher the more threads the level has. */
const char *glyphs_level(enum level level);

#endif
