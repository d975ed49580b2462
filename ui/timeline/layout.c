#include "ui/timeline/layout.h"

#include "base/text.h"
#include "ui/charts/concurrency.h"
#include "ui/charts/legend.h"
#include "ui/charts/tracks.h"
#include "ui/marks.h"
#include "ui/timeline/arrows.h"
#include "ui/timeline/detail.h"

#define TITLE_CELLS 15
/* Names may take this much of any screen, and a fifth of a wide one. */
#define NAME_CELLS_FAIR 18
#define LOCK_ROWS 2
#define THREAD_ROWS_MIN 4
/* Where rows are scarce the pane takes what it needs, up to this: its rule, a chain of three
 * threads, two lines for what changed and three for why. */
#define PANE_ROWS_MAX 9
#define PANE_ROWS_USUAL 6
#define CHART_ROWS_MAX 10
/* On a tall screen the chart gets this fraction of the rows, even if threads must then scroll. */
#define CHART_FRACTION 10
/* A folded group's load is that of so many of its threads, evenly spaced. */
#define GROUP_THREADS_DRAWN 64

static void draw_name(const struct view *view, int y, const struct timeline_row *row, bool selected)
{
    const struct analysis *analysis = view->analysis;
    const int left = view->axis.left;
    const struct label number =
        row->kind == ROW_SPANS ? (struct label){0}
        : row->kind == ROW_FAMILY
            ? label("x%u", row->count)
            : label("%d", row->kind == ROW_PROCESS
                              ? trace_pid(analysis->trace, row->thread)
                              : trace_thread(analysis->trace, row->thread)->tid);
    const int number_x = left >= TITLE_CELLS ? left - 1 - text_width(number.text) : left;
    /* Threads of other programs appear only as wakers. */
    const bool faint = row->kind == ROW_SPANS || !analysis->program.members[row->thread];
    const enum role role = selected     ? ROLE_KEY
                           : row->count ? ROLE_STRONG
                           : faint      ? ROLE_FAINT
                                        : ROLE_PLAIN;
    if (selected)
        draw_glyph(y, 0, ROLE_POINTER);
    draw_within(
        y, 1 + row->indent, number_x - 2 - row->indent, theme_style(role),
        rows_name(&timeline_of(view)->rows, analysis, row, number_x - 2 - row->indent).text);
    draw_within(y, number_x, left - number_x, theme_style(ROLE_FAINT), number.text);
}

static void draw_group_or_spans(const struct view *view, int y, const struct timeline_row *row)
{
    struct track tracks[GROUP_THREADS_DRAWN];
    const uint32_t count = row->folded ? MIN(row->count, GROUP_THREADS_DRAWN) : 0;
    for (uint32_t i = 0; i < count; i++)
        tracks[i] = track_of_thread(
            timeline_of(view)->rows.members.items[row->first + (uint64_t)i * row->count / count]);
    if (row->folded)
        tracks_draw_load(view->analysis, &view->axis, y, tracks, count);
    else if (row->kind == ROW_SPANS)
        stretches_draw_spans(view->analysis, &view->axis, y, row->lane, &timeline_of(view)->async);
}

/* All are read at once, which takes every CPU. */
static void draw_threads(const struct view *view, const struct scroll *scroll)
{
    const struct timeline_row *rows = timeline_of(view)->rows.items;
    VEC(struct track) tracks = {0};
    for (size_t row = scroll->top; row < scroll_end(scroll); row++)
        if (rows[row].kind == ROW_THREAD)
            VEC_PUSH(&tracks, track_of_thread(rows[row].thread));
    struct state_times *cells =
        tracks_state_times(view->analysis, &view->axis, tracks.items, tracks.count);
    for (size_t row = scroll->top, drawn = 0; row < scroll_end(scroll); row++)
        if (rows[row].kind == ROW_THREAD)
            tracks_draw_thread(view->analysis, &view->axis, scroll->y + (int)(row - scroll->top),
                               rows[row].thread, cells + drawn++ * (size_t)view->axis.cells);
    free(cells);
    VEC_FREE(&tracks);
}

/* The rows above the threads. The chart's height does not depend on the pane's, so that the
 * threads hold still while the user steps. */
struct head {
    int chart_rows, job_rows, lock_rows;
    int rows; /* with the ruler and the path */
};

static struct head measure_head(const struct view *view, int height)
{
    const int lock_rows = view->analysis->filter.objects && height > 12 ? LOCK_ROWS : 0;
    const int job_rows = stall_is_request_or_span(view->nav->at.stall.kind);
    const int others = 2 + job_rows + lock_rows +
                       (view->nav->at.stall.thread ? PANE_ROWS_MAX : PANE_ROWS_USUAL) + 1;
    const int spare = height - others - (int)MIN(timeline_of(view)->rows.count, (size_t)height);
    const int wanted = MIN(MAX(spare, height / CHART_FRACTION),
                           MAX(CONCURRENCY_CHART_ROWS_MIN, MIN(height / 5, CHART_ROWS_MAX)));
    const int chart_rows = wanted >= CONCURRENCY_CHART_ROWS_MIN ? wanted : 1;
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
        tracks_draw_steps(analysis, axis, y++, followed(view), steps);
    } else {
        draw_slowest(view, y++);
    }
    if (head.lock_rows) {
        axis_draw_title(axis, y, "held by");
        axis_draw_title(axis, y + 1, "queue");
        stretches_draw_lock(analysis, axis, y);
    }
}

static int draw_rows(const struct view *view)
{
    const struct scroll *scroll = &view->scroll;
    const struct timeline_row *rows = timeline_of(view)->rows.items;
    int y = scroll->y;
    for (size_t row = scroll->top; row < scroll_end(scroll); row++, y++) {
        draw_name(view, y, &rows[row], row == scroll->selected);
        draw_group_or_spans(view, y, &rows[row]);
    }
    draw_threads(view, scroll);
    return y;
}

static void draw_pane(const struct view *view, struct area area, const struct page *pane)
{
    const struct scroll *scroll = &view->scroll;
    const struct label title = detail_title(view);
    const struct label place =
        label(" rows %zu-%zu of %zu ", scroll->top + 1, scroll_end(scroll), scroll->count);
    if (area.height < 2)
        return;
    draw_rule(area.top, title.text);
    if (scroll->height < scroll->count &&
        text_width(title.text) + text_width(place.text) + 5 <= COLS)
        draw_right(area.top, ROLE_FAINT, place.text);
    draw_page(area_below(area, area.top + 1), pane);
}

/* Threads get what the pane does not need, and the pane may use what the threads do not. */
void layout_draw(struct view *view, struct area area)
{
    const struct rows *rows = &timeline_of(view)->rows;
    const struct location *at = &view->nav->at;
    const struct head head = measure_head(view, area.height);
    const int legend_rows = area.height - head.rows > THREAD_ROWS_MIN + PANE_ROWS_MAX / 2;
    const int shared = area.height - head.rows - legend_rows;
    const int names = MIN(rows->name_cells, MAX(NAME_CELLS_FAIR, COLS / 5));
    view->axis = axis_of(MAX(names + rows->tid_cells + 2, TITLE_CELLS) + 1, at->from, at->length);

    const int unneeded = shared - (int)MIN(rows->count, (size_t)shared);
    const int pane_rows = MAX(unneeded, MIN(PANE_ROWS_MAX, shared - THREAD_ROWS_MIN));
    struct page pane = screen_page();
    detail_fill(view, &pane, pane_rows - 1);
    scroll_fit(&view->scroll, rows->count, shared - MIN((int)pane.lines.count + 1, pane_rows));
    view->scroll.y = area.top + head.rows;

    /* A server's critical path runs through whichever thread was idle last, and says nothing. */
    const bool has_path = followed(view) || view->analysis->diagnosis.lead != JOB_REQUEST;
    struct slice *steps =
        has_path ? tracks_steps(view->analysis, &view->axis, followed(view)) : NULL;
    draw_head(view, area.top, head, steps);
    const int y = draw_rows(view);
    arrows_draw(view, steps);
    free(steps);
    marks_draw(view, (struct area){area.top, y - area.top});
    draw_pane(view, (struct area){y, view->scroll.y + shared - y}, &pane);
    page_free(&pane);
    if (legend_rows)
        legend_draw(area.top + area.height - 1);
}
