#include "ui/timeline/row_drawing.h"

#include "base/text.h"
#include "ui/charts/flames.h"
#include "ui/charts/tracks.h"
#include "ui/charts/waits.h"

/* With less room than this to the left of the axis, rows have no numbers. */
#define NUMBERED_CELLS_MIN 15
/* A folded group's load is that of so many of its threads, evenly spaced, and its functions too. */
#define GROUP_THREADS_DRAWN 64
#define GROUP_THREADS_OF_LARGE 24
#define GROUP_THREADS_SAMPLED 4
/* In a lane, a narrower process is drawn from its totals, and has no name. */
#define NAMED_CELLS_MIN 6
#define DIVIDED_CELLS_MIN 2

static void draw_name(const struct view *view, int y, const struct timeline_row *row, bool selected)
{
    const struct analysis *analysis = view->analysis;
    const int left = view->axis.left;
    const struct label number = rows_number(analysis->trace, row);
    const int number_x = left >= NUMBERED_CELLS_MIN ? left - 1 - text_width(number.text) : left;
    const bool is_pinned = row->kind == ROW_THREAD && navigation_is_pinned(view->nav, row->thread);
    const int name_x = is_pinned ? draw_text(y, 1, ROLE_KEY, "*") : 1 + row->indent;
    /* Threads of other programs appear only as wakers and rivals. */
    const bool faint = row->kind == ROW_SPANS || row->kind == ROW_FLAME || row->kind == ROW_REST ||
                       !analysis->program.members[row->thread];
    const bool heads_others = row->count && row->kind != ROW_LANE;
    const enum role role = selected       ? ROLE_KEY
                           : faint        ? ROLE_FAINT
                           : heads_others ? ROLE_STRONG
                                          : ROLE_PLAIN;
    if (selected)
        draw_glyph(y, 0, ROLE_POINTER);
    draw_within(y, name_x, number_x - 1 - name_x, theme_style(role),
                rows_name(&timeline_of(view)->rows, analysis, row, number_x - 1 - name_x).text);
    draw_within(y, number_x, left - number_x, theme_style(ROLE_FAINT), number.text);
}

static size_t choose_evenly(const struct rows *rows, const struct timeline_row *group, size_t most,
                            thread_id *chosen)
{
    const size_t count = MIN(group->count, most);
    for (size_t i = 0; i < count; i++)
        chosen[i] = rows->members.items[group->first + i * group->count / count];
    return count;
}

/* A thread of a lane, and the cells that it touches. */
struct turn {
    thread_id thread;
    int first, end;
};

static struct axis axis_of_turn(const struct axis *axis, struct turn turn)
{
    return (struct axis){axis->left + turn.first, turn.end - turn.first,
                         axis->from + axis->step * turn.first, axis->step, axis->length};
}

/* A task may live for only one request, so each cell shows the first of them that is alive there.
 */
static void draw_waits_of_tasks(const struct view *view, int y, const thread_id *tasks,
                                size_t count)
{
    const struct axis *axis = &view->axis;
    bool *is_taken = mem_alloc((size_t)axis->cells + 1, sizeof *is_taken);
    int free_cells = axis->cells;
    for (size_t i = 0; i < count && free_cells; i++) {
        const struct thread *task = trace_thread(view->analysis->trace, tasks[i]);
        const int end =
            (int)CLAMP((task->end - axis->from + axis->step - 1) / axis->step, 0, axis->cells);
        struct turn turn = {tasks[i],
                            .first = (int)CLAMP((task->start - axis->from) / axis->step, 0, end)};
        while (turn.first < end && is_taken[turn.first])
            turn.first++;
        for (turn.end = turn.first; turn.end < end && !is_taken[turn.end]; turn.end++)
            is_taken[turn.end] = true;
        if (turn.first == turn.end)
            continue;
        free_cells -= turn.end - turn.first;
        const struct axis own = axis_of_turn(axis, turn);
        const struct track track = track_of_thread(turn.thread);
        struct state_times *cells = cells_read(view->analysis, &own, &track, 1);
        waits_draw(view->analysis, &own, y, turn.thread, cells);
        free(cells);
    }
    free(is_taken);
}

/* Where none of them runs, the row shows what the first that has no row of its own waits for. */
static void draw_group(const struct view *view, const struct code_painter *painter, int y,
                       const struct timeline_row *group)
{
    const struct rows *rows = &timeline_of(view)->rows;
    const struct axis *axis = &view->axis;
    thread_id threads[GROUP_THREADS_DRAWN];
    struct track tracks[GROUP_THREADS_DRAWN];
    size_t count = choose_evenly(
        rows, group, view_is_slow(view) ? GROUP_THREADS_OF_LARGE : GROUP_THREADS_DRAWN, threads);
    for (size_t i = 0; i < count; i++)
        tracks[i] = track_of_thread(threads[i]);
    const double cpus = (double)view->analysis->program.key.cpus * (double)count / group->count;
    struct state_times *cells =
        cells_read_mean(view->analysis, axis, tracks, count, CLAMP(cpus, 1, (double)count));
    uint32_t shown = 0;
    while (group + shown + 1 < rows->items + rows->count && shown + 1 < group->count &&
           group[shown + 1].indent > group->indent)
        shown++;
    tracks_draw_bars(axis, y, cells);
    if (group->kind != ROW_REST) {
        const thread_id first = rows->members.items[group->first + shown];
        if (trace_is_task(view->analysis->trace, first))
            draw_waits_of_tasks(view, y, rows->members.items + group->first + shown,
                                group->count - shown);
        else
            waits_draw(view->analysis, axis, y, first, cells);
        count = choose_evenly(rows, group, GROUP_THREADS_SAMPLED, threads);
        functions_draw(painter, (struct code_row){y, 0, axis->cells, threads, count, cells});
    }
    free(cells);
}

static void add_turn_times(const struct view *view, struct turn turn, struct state_times *cells)
{
    const struct axis own = axis_of_turn(&view->axis, turn);
    const struct thread *thread = trace_thread(view->analysis->trace, turn.thread);
    const struct track track = track_of_thread(turn.thread);
    if (own.cells >= NAMED_CELLS_MIN) {
        store_state_times(view->analysis->store, &track, 1, axis_columns(&own), cells + turn.first);
        return;
    }
    const double share = (double)thread->running / (double)MAX(thread->end - thread->start, 1);
    for (int cell = 0; cell < own.cells; cell++) {
        const nanos from = own.from + own.step * cell;
        cells[turn.first + cell].states[STATE_RUNNING] +=
            (nanos)(share *
                    (double)nanos_overlap(thread->start, thread->end, from, from + own.step));
    }
}

static void draw_turn(const struct view *view, const struct code_painter *painter, int y,
                      struct turn turn, struct state_times *cells)
{
    const struct axis own = axis_of_turn(&view->axis, turn);
    if (own.cells < NAMED_CELLS_MIN) {
        if (own.cells > DIVIDED_CELLS_MIN)
            draw_divider(y, own.left);
        return;
    }
    tracks_draw_thread(view->analysis, &own, y, turn.thread, cells + turn.first, painter->blocks);
    const struct label name = rows_thread_name(&timeline_of(view)->rows, view->analysis,
                                               turn.thread, false, own.cells - 2);
    const int after =
        draw_within(y, own.left, own.cells - 1, theme_label_style(ROLE_RUNNING) | A_BOLD,
                    label("%s%s", theme_glyph(ROLE_DIVIDER), name.text).text);
    functions_draw(painter, (struct code_row){y, after + 1 - view->axis.left, turn.end - 1,
                                              &turn.thread, 1, cells});
}

static void draw_lane(const struct view *view, const struct code_painter *painter, int y,
                      const struct timeline_row *lane)
{
    const struct rows *rows = &timeline_of(view)->rows;
    const struct trace *trace = view->analysis->trace;
    const struct axis *axis = &view->axis;
    struct state_times *cells = mem_alloc((size_t)axis->cells, sizeof *cells);
    VEC(struct turn) wide = {0};
    for (uint32_t i = rows_seek_in_lane(rows, trace, lane, axis->from); i < lane->count; i++) {
        const thread_id id = rows->members.items[lane->first + i];
        const struct thread *thread = trace_thread(trace, id);
        if (thread->start >= axis_end(axis))
            break;
        const struct turn turn = {id, axis_column(axis, thread->start) - axis->left,
                                  axis_column(axis, thread->end) - axis->left + 1};
        add_turn_times(view, turn, cells);
        if (turn.end - turn.first > DIVIDED_CELLS_MIN)
            VEC_PUSH(&wide, turn);
    }
    tracks_draw_bars(axis, y, cells);
    VEC_EACH (turn, &wide)
        draw_turn(view, painter, y, *turn, cells);
    VEC_FREE(&wide);
    free(cells);
}

/* All are read at once, which takes every CPU. */
static void draw_threads(const struct view *view, const struct code_painter *painter, int lines)
{
    const struct axis *axis = &view->axis;
    VEC(struct track) tracks = {0};
    for (int line = 0; line < lines; line++)
        if (timeline_row_in_line(view, line)->kind == ROW_THREAD)
            VEC_PUSH(&tracks, track_of_thread(timeline_row_in_line(view, line)->thread));
    struct state_times *all = cells_read(view->analysis, axis, tracks.items, tracks.count);
    struct state_times *cells = all;
    for (int line = 0; line < lines; line++) {
        const struct timeline_row *row = timeline_row_in_line(view, line);
        const int y = view->scroll.y + line;
        if (row->kind != ROW_THREAD)
            continue;
        tracks_draw_thread(view->analysis, axis, y, row->thread, cells, painter->blocks);
        functions_draw(painter, (struct code_row){y, 0, axis->cells, &row->thread, 1, cells});
        cells += axis->cells;
    }
    free(all);
    VEC_FREE(&tracks);
}

int row_drawing_draw(const struct view *view)
{
    struct timeline *timeline = timeline_of(view);
    const int lines = timeline_lines(view);
    const struct code_painter painter = timeline_painter(view);
    struct flame_chart chart = {0};
    thread_id charted = 0;
    for (int line = 0; line < lines; line++) {
        const struct timeline_row *row = timeline_row_in_line(view, line);
        const int y = view->scroll.y + line;
        draw_name(view, y, row, row == &timeline->rows.items[view->scroll.selected]);
        if (row->kind == ROW_FLAME && row->thread != charted) {
            free(chart.cells);
            chart = flames_read(&painter, charted = row->thread);
        }
        if (row->kind == ROW_FLAME)
            flames_draw_row(&painter, &chart, y, row->depth);
        else if (row->kind == ROW_SPANS)
            stretches_draw_spans(view->analysis, &view->axis, y, row->lane, &timeline->async);
        else if (row->kind == ROW_LANE)
            draw_lane(view, &painter, y, row);
        else if (row->folded)
            draw_group(view, &painter, y, row);
    }
    free(chart.cells);
    draw_threads(view, &painter, lines);
    return view->scroll.y + lines;
}
