/* A thread's flame chart: its stacks over time, with each function under its caller. */
#ifndef WW_UI_CHARTS_FLAMES_H
#define WW_UI_CHARTS_FLAMES_H

#include "ui/charts/functions.h"

struct flame_chart {
    struct flame_cell {
        stack_id stack; /* or 0 */
        enum role role;
    } * cells;
};

/* One stack stands for each cell: that of a wait which fills it, or else a sample. The caller frees
 * the cells. */
struct flame_chart flames_read(const struct code_painter *painter, thread_id thread);
/* The rows that are worth drawing; 0 if it has no stacks. */
uint32_t flames_depth(const struct code_painter *painter, const struct flame_chart *chart);
void flames_draw_row(const struct code_painter *painter, const struct flame_chart *chart, int y,
                     uint32_t depth);
/* A link TO_SOURCE for the function that a row shows at `time`, with the times of its box. */
struct link flames_link_at(const struct code_painter *painter, const struct flame_chart *chart,
                           uint32_t depth, nanos time);

#endif
