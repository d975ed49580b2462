/* Writes on a row's running stretches the functions that their samples were in. */
#ifndef WW_UI_CHARTS_FUNCTIONS_H
#define WW_UI_CHARTS_FUNCTIONS_H

#include "ui/charts/axis.h"
#include "ui/charts/calls.h"

/* What the charts of code share. */
struct code_painter {
    const struct analysis *analysis;
    const struct axis *axis;
    struct calls_cache *cache;
    const char *query; /* names that contain it are underlined */
    int blocks;        /* that a row may read */
};

/* `cells` are what the row shows of the threads, with a full bar for `axis->step` of running. Only
 * those from `first` to `end` are written on. */
struct code_row {
    int y, first, end;
    const thread_id *threads;
    size_t count;
    const struct state_times *cells;
};

void functions_draw(const struct code_painter *painter, struct code_row row);

#endif
