/* Small pictures of a run as lines of a page, for reports as well as for the viewer. */
#ifndef WW_PRESENT_PAGES_PICTURES_H
#define WW_PRESENT_PAGES_PICTURES_H

#include "explain/jobs/latencies.h"
#include "present/pages/page.h"

/* To the right of a heat map, for each row's count and its bar. */
#define HEAT_MAP_TOTALS_CELLS 15
/* The bars and the chart of a run line up: so many cells come before them, and they are no wider.
 */
#define RUN_LEFT 11
#define RUN_CELLS_MAX 120

/* A heat map: time runs to the right, slower jobs are higher, and a denser cell holds more of them.
 * It has `rows` lines or fewer, and `left` cells before its first column. */
void pictures_add_heat_map(struct page *page, const struct latency_grid *grid, int left, int rows);
/* What the shades of that map stand for: "▒ 1+  ▓ 10+  █ 100+". */
void pictures_add_heat_key(struct page *page, const struct latency_grid *grid, int rows,
                           const char *noun);
/* The whole window in a few lines: a server's heat map, or how many threads were active. */
void pictures_add_run(struct page *page, const struct analysis *analysis);

#endif
