#include "ui/timeline/layout.h"

#include "base/text.h"
#include "present/wording/shorten.h"
#include "ui/charts/concurrency.h"
#include "ui/charts/legend.h"
#include "ui/charts/steps.h"
#include "ui/charts/tracks.h"
#include "ui/marks.h"
#include "ui/timeline/arrows.h"
#include "ui/timeline/detail.h"
#include "ui/timeline/row_drawing.h"

#define TITLE_CELLS 15
/* Names may take this much of any screen, and a fifth of a wide one. */
#define NAME_CELLS_FAIR 18
#define LOCK_ROWS 2
#define THREAD_ROWS_MIN 4
/* Where rows are scarce the pane takes what it needs, in a stall up to this: its rule, a chain of
 * three threads, two lines for what changed and three for why. */
#define PANE_ROWS_MAX 9
#define PANE_ROWS_USUAL 5
#define LEGEND_ROWS_MAX 3
/* The lines of the screen that are not the view's. */
#define VIEWER_ROWS 3
/* The chart gets the first fraction of the rows even if threads must then scroll, and up to the
 * second if they need not. */
#define CHART_FRACTION_MIN 7
#define CHART_FRACTION_MAX 5
#define CHART_ROWS_MAX 8

/* The rows above the threads. The chart's height does not depend on the pane's, so that the
 * threads hold still while the user steps. */
struct head {
    int chart_rows, job_rows, lock_rows;
    int rows; /* with the ruler and the path */
};

static int fewest_chart_rows(int height)
{
    return CLAMP(height / CHART_FRACTION_MIN, 1, CHART_ROWS_MAX);
}

size_t layout_room(void)
{
    const int height = LINES - VIEWER_ROWS;
    return (size_t)MAX(height - 2 - fewest_chart_rows(height) - PANE_ROWS_USUAL - 1, 1);
}

static struct head measure_head(const struct view *view, int height)
{
    const int lock_rows = view->analysis->filter.objects && height > 12 ? LOCK_ROWS : 0;
    const int job_rows = stall_is_request_or_span(view->nav->at.stall.kind);
    const int others = 2 + job_rows + lock_rows +
                       (view->nav->at.stall.thread ? PANE_ROWS_MAX : PANE_ROWS_USUAL) + 1;
    const int spare = height - others - (int)MIN(timeline_of(view)->rows.count, (size_t)height);
    const int chart_rows = CLAMP(spare / 2, fewest_chart_rows(height),
                                 MIN(height / CHART_FRACTION_MAX, CHART_ROWS_MAX));
    return (struct head){chart_rows, job_rows, lock_rows, 2 + chart_rows + job_rows + lock_rows};
}

/* While a stall is followed, the path is the one that leads to its end. */
static const struct why *followed(const struct view *view)
{
    return view->nav->at.stall.thread ? &timeline_of(view)->why : NULL;
}

static void draw_slowest(const struct view *view, int y)
{
    struct latency_grid *grid = &timeline_of(view)->latencies;
    latency_grid_fit(grid, view->analysis, 0, axis_columns(&view->axis));
    axis_draw_title(&view->axis, y, "latency");
    tracks_draw_slowest(&view->axis, y, grid);
}

static void draw_head(const struct view *view, int y, struct head head, const struct slice *steps)
{
    const struct analysis *analysis = view->analysis;
    const struct axis *axis = &view->axis;
    axis_draw_ruler(analysis, axis, y++);
    concurrency_draw(analysis, axis, (struct area){y, head.chart_rows});
    y += head.chart_rows;
    if (head.job_rows) {
        axis_draw_title(axis, y, JOB_KIND_NAMES[followed(view)->job.kind]);
        stretches_draw_job(analysis, axis, y++, &followed(view)->job);
    }
    if (steps) {
        axis_draw_title(axis, y, followed(view) ? "held up by" : "critical path");
        steps_draw(analysis, axis, y++, followed(view), steps);
    } else {
        draw_slowest(view, y++);
    }
    if (head.lock_rows) {
        axis_draw_title(axis, y, "held by");
        axis_draw_title(axis, y + 1, "queue");
        stretches_draw_lock(analysis, axis, y);
    }
}

static void draw_pane(const struct view *view, struct area area, const struct page *pane)
{
    const struct scroll *scroll = &view->scroll;
    const struct label title = detail_title(view);
    const struct label place =
        label(" rows %zu-%zu of %zu ", scroll->top + 1, scroll_end(scroll), scroll->count);
    if (area.height < 2)
        return;
    const bool scrolls = scroll->height < scroll->count && COLS >= 3 * text_width(place.text);
    draw_rule(
        area.top,
        shorten_sentence(title.text, COLS - 5 - (scrolls ? text_width(place.text) : -1)).text);
    if (scrolls)
        draw_right(area.top, ROLE_FAINT, place.text);
    draw_page(area_below(area, area.top + 1), pane);
}

/* The selection must not lie under the pinned rows. */
static void fit_scroll(struct view *view, int y, int height)
{
    struct scroll *scroll = &view->scroll;
    scroll_fit(scroll, timeline_of(view)->rows.count, height);
    scroll->y = y;
    const size_t fixed = timeline_fixed_lines(view);
    if (scroll->selected < scroll->top + fixed)
        scroll->top = MAX(scroll->selected, fixed) - fixed;
}

/* Threads get what the pane does not need, and the pane may use what the threads do not. */
static void draw_above_legend(struct view *view, struct area area, struct head head)
{
    const struct rows *rows = &timeline_of(view)->rows;
    const struct location *at = &view->nav->at;
    const int shared = area.height - head.rows;
    const int names = MIN(rows->name_cells, MAX(NAME_CELLS_FAIR, COLS / 5));
    view->axis = axis_of(MAX(names + rows->tid_cells + 2, TITLE_CELLS) + 1, at->from, at->length);

    const int unneeded = shared - (int)MIN(rows->count, (size_t)shared);
    const int fair = followed(view) ? CLAMP(shared - (int)rows->leading.threads.count,
                                            PANE_ROWS_USUAL + 1, PANE_ROWS_MAX)
                                    : PANE_ROWS_USUAL;
    const int pane_rows = MAX(unneeded, MIN(fair, shared - THREAD_ROWS_MIN));
    struct page pane = screen_page();
    if (unneeded >= fair) /* the pane tells of the threads in sight, and that is all of them */
        fit_scroll(view, area.top + head.rows, shared - unneeded);
    detail_fill(view, &pane, pane_rows - 1, unneeded - 1);
    fit_scroll(view, area.top + head.rows, shared - MIN((int)pane.lines.count + 1, pane_rows));

    /* A server's critical path runs through whichever thread was idle last, and says nothing. */
    const bool has_path = followed(view) || view->analysis->diagnosis.lead != JOB_REQUEST;
    struct slice *steps = has_path ? steps_find(view->analysis, &view->axis, followed(view)) : NULL;
    draw_head(view, area.top, head, steps);
    const int y = row_drawing_draw(view);
    arrows_draw(view, steps);
    free(steps);
    marks_draw(view, (struct area){area.top, y - area.top});
    draw_pane(view, (struct area){y, view->scroll.y + shared - y}, &pane);
    page_free(&pane);
}

/* What the legend needs is known only once the rest is drawn, so that may have to be done again. */
void layout_draw(struct view *view, struct area area)
{
    struct timeline *timeline = timeline_of(view);
    const struct head head = measure_head(view, area.height);
    const int most =
        CLAMP(area.height - head.rows - THREAD_ROWS_MIN - PANE_ROWS_MAX / 2, 0, LEGEND_ROWS_MAX);
    const int expected = MIN(MAX(timeline->legend_rows, 1), most);
    draw_above_legend(view, (struct area){area.top, area.height - expected}, head);
    const int needed = timeline->legend_rows = MIN(legend_rows(), most);
    if (needed > expected || (needed < expected && !view_is_slow(view))) {
        for (int y = area.top; y < area.top + area.height; y++)
            draw_fill(y, 0, ROLE_PLAIN);
        draw_above_legend(view, (struct area){area.top, area.height - needed}, head);
    }
    legend_draw(area.top + area.height - 1, needed);
}
