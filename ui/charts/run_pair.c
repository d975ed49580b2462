#include "ui/charts/run_pair.h"

#include "explain/sites/roles.h"
#include "present/wording/shorten.h"
#include "ui/charts/concurrency.h"
#include "ui/charts/legend.h"
#include "ui/charts/tracks.h"

#define NAME_CELLS_MIN 16
/* Names get this fraction of the screen, and the chart that one of the rows. */
#define NAME_FRACTION 8
#define CHART_FRACTION 4
#define BLOCKS_A_ROW 8

static int busiest_first(const void *left, const void *right)
{
    const struct thread_total *a = left;
    const struct thread_total *b = right;
    const int order = COMPARE(b->states[STATE_RUNNING], a->states[STATE_RUNNING]);
    return order ? order : COMPARE(a->thread, b->thread);
}

static int oldest_first(const void *left, const void *right)
{
    return COMPARE(((const struct thread_total *)left)->thread,
                   ((const struct thread_total *)right)->thread);
}

static void draw_threads(const struct analysis *analysis, const struct axis *axis, int x,
                         struct area area)
{
    const size_t all = analysis->totals.threads.count;
    const int name_cells = axis->left - x - 1;
    VEC(struct thread_total) shown = {0};
    VEC_EACH (total, &analysis->totals.threads)
        VEC_PUSH(&shown, *total);
    VEC_SORT(&shown, busiest_first);
    shown.count = MIN(shown.count, (size_t)area.height - (all > (size_t)area.height));
    VEC_SORT(&shown, oldest_first);
    int y = area.top;
    VEC_EACH (total, &shown) {
        const struct track track = track_of_thread(total->thread);
        /* A tid is left out, since it means nothing in the other run. */
        const char *role = roles_of(analysis, total->thread);
        const char *name = role ? role : trace_thread_name(analysis->trace, total->thread);
        struct state_times *cells = cells_read(analysis, axis, &track, 1);
        draw_within(y, x, name_cells, theme_style(ROLE_PLAIN), shorten_name(name, name_cells).text);
        tracks_draw_thread(analysis, axis, y++, total->thread, cells, BLOCKS_A_ROW);
        free(cells);
    }
    if (shown.count < all)
        draw_text(y, x, ROLE_FAINT, label("and %zu that ran less", all - shown.count).text);
    VEC_FREE(&shown);
}

void run_pair_draw(const struct run_pair *pair, struct area area)
{
    const int name_cells = MAX(COLS / NAME_FRACTION, NAME_CELLS_MIN);
    const int cells = MAX(COLS / 2 - name_cells - 1, 1);
    const int chart_rows = MAX(area.height / CHART_FRACTION, 1);
    nanos length = 1;
    for (size_t side = 0; side < COUNT_OF(pair->runs); side++) {
        const struct totals *totals = &pair->analyses[pair->runs[side]].totals;
        length = MAX(length, totals->end - totals->start);
    }
    for (size_t side = 0; side < COUNT_OF(pair->runs); side++) {
        const struct analysis *analysis = &pair->analyses[pair->runs[side]];
        const int x = side ? COLS / 2 + 1 : 1;
        const struct axis axis = {x - 1 + name_cells, cells, analysis->totals.start,
                                  (length + cells - 1) / cells, length};
        axis_draw_ruler(analysis, &axis, area.top);
        concurrency_draw(analysis, &axis, (struct area){area.top + 1, chart_rows});
        draw_threads(
            analysis, &axis, x,
            (struct area){area.top + 1 + chart_rows, MAX(area.height - 2 - chart_rows, 1)});
    }
    legend_draw(area.top + area.height - 1, 1);
}
