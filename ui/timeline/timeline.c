/* The Timeline view: its life cycle, and its keys. */
#include "ui/timeline/state.h"

#include "explain/totals/phases.h"
#include "present/wording/words.h"
#include "ui/charts/flames.h"
#include "ui/search.h"
#include "ui/timeline/layout.h"
#include "ui/timeline/stepping.h"

static void forget(struct view *view)
{
    struct timeline *timeline = timeline_of(view);
    why_free(&timeline->why);
    timeline->why = (struct why){0};
    timeline->involved.threads.count = timeline->changes.times.count = 0;
    timeline->arranged = timeline->rows.only_leading = false;
    timeline->rows.revealed = 0;
    timeline->phase = EVERYTHING;
    table_free(&timeline->phase_table);
    timeline->phase_table = (struct table){0};
    latency_grid_free(&timeline->latencies);
    stretches_free_async(&timeline->async);
}

static void close_timeline(struct view *view)
{
    struct timeline *timeline = timeline_of(view);
    rows_free(&timeline->rows);
    calls_cache_free(&timeline->calls);
    VEC_FREE(&timeline->involved.threads);
    VEC_FREE(&timeline->in_sight.threads);
    VEC_FREE(&timeline->changes.times);
}

static void load_stall(struct view *view, const struct stall *stall)
{
    struct timeline *timeline = timeline_of(view);
    forget(view);
    if (!stall->thread)
        return;
    why_explain(view->analysis, stall, &timeline->why);
    playback_threads_of(view->analysis, &timeline->why, &timeline->involved);
    playback_of_stall(view->analysis, &timeline->involved, &timeline->why, &timeline->changes);
    playback_add_rivals(view->analysis, &timeline->why, &timeline->involved);
    timeline->rows.only_leading = stall_is_request_or_span(stall->kind);
}

static const struct timeline_row *selected_row(const struct view *view)
{
    static const struct timeline_row NONE;
    const struct rows *rows = &timeline_of(view)->rows;
    return view->scroll.selected < rows->count ? &rows->items[view->scroll.selected] : &NONE;
}

static void take_selected_thread(struct view *view)
{
    view->nav->at.thread = timeline_of(view)->selected = rows_thread_at(
        &timeline_of(view)->rows, view->analysis->trace, selected_row(view), view->nav->at.cursor);
}

/* The middle of the longest step of the stall's main cause. */
static nanos telling_moment(const struct view *view, const struct stall *stall)
{
    nanos time = stall_middle(stall);
    struct why why;
    if (view_is_slow(view))
        return time;
    why_explain(view->analysis, stall, &why);
    if (why.totals.count)
        time = why.totals.items->step.start +
               (why.totals.items->step.end - why.totals.items->step.start) / 2;
    why_free(&why);
    return time;
}

/* Where nothing has been chosen yet, the cursor begins in the worst case of the first finding, so
 * that the pane says who held up whom. */
static void open_timeline(struct view *view)
{
    const struct analysis *analysis = view->analysis;
    struct location *at = &view->nav->at;
    const bool is_untouched =
        !at->thread &&
        at->cursor == analysis->totals.start + (analysis->totals.end - analysis->totals.start) / 2;
    if (!is_untouched || view->nav->history.count || !diagnosis_faults(&analysis->diagnosis))
        return;
    const struct stall *worst = &analysis->diagnosis.findings.items->worst;
    if (!worst->thread || !filter_has_thread(&analysis->filter, worst->thread))
        return;
    at->thread = worst->thread;
    const struct link phase =
        phases_of_moment(analysis, finding_link(analysis->diagnosis.findings.items));
    navigation_set_cursor(view->nav, phase.to ? phase.from + (phase.to - phase.from) / 3
                                              : telling_moment(view, worst));
}

static void arrange(struct view *view)
{
    struct timeline *timeline = timeline_of(view);
    timeline->rows.room = layout_room();
    timeline->pin_changes = view->nav->pin_changes;
    rows_arrange(&timeline->rows, view->analysis, &view->nav->pinned, &timeline->involved);
}

/* A group's row would show nothing of the thread that the pane tells of. */
static void select_first_thread(struct view *view)
{
    const struct rows *rows = &timeline_of(view)->rows;
    view->scroll.selected = 0;
    if (rows->count > 1 && row_is_group(rows->items->kind) && rows->items[1].indent)
        view->scroll.selected = 1;
    take_selected_thread(view);
}

static uint32_t flame_depth(const struct view *view, thread_id thread)
{
    const struct axis axis = axis_of(view->axis.left, view->nav->at.from, view->nav->at.length);
    struct code_painter painter = timeline_painter(view);
    painter.axis = &axis;
    const struct flame_chart chart = flames_read(&painter, thread);
    const uint32_t depth = flames_depth(&painter, &chart);
    free(chart.cells);
    return depth;
}

/* Open flame charts are as deep as what is in sight. The selection keeps its place in its chart. */
static void fit_flame_charts(struct view *view)
{
    struct timeline *timeline = timeline_of(view);
    struct rows *rows = &timeline->rows;
    const struct timeline_row selected = *selected_row(view);
    bool has_changed = false;
    timeline->charted_from = view->nav->at.from;
    timeline->charted_length = view->nav->at.length;
    for (size_t i = 0; i < rows->count && rows->flames.count; i++) {
        if (rows->items[i].kind != ROW_FLAME || rows->items[i].depth)
            continue;
        const thread_id thread = rows->items[i].thread;
        const uint32_t depth = flame_depth(view, thread);
        has_changed |= MAX(depth, 1) != map_get(&rows->flames, 0, thread);
        map_put(&rows->flames, 0, thread, MAX(depth, 1));
    }
    if (!has_changed)
        return;
    rows_fold(rows, view->analysis);
    view->scroll.selected = rows_find(rows, view->nav->at.thread);
    if (selected.kind == ROW_FLAME)
        view->scroll.selected +=
            MIN(selected.depth + 1, map_get(&rows->flames, 0, selected.thread));
}

/* A thread that was chosen in another view is shown where it lives. */
static void go_to_life_of(struct view *view, thread_id id)
{
    const struct thread *thread = trace_thread(view->analysis->trace, id);
    const nanos cursor = view->nav->at.cursor;
    if (!view->nav->at.stall.thread && !timeline_is_at_phase(view) &&
        (cursor < thread->start || cursor > thread->end))
        navigation_set_cursor(view->nav, thread->start + (thread->end - thread->start) / 2);
}

/* Rows follow the location's stall, whose threads go first, and the selection its thread. */
static void update(struct view *view)
{
    struct timeline *timeline = timeline_of(view);
    struct rows *rows = &timeline->rows;
    struct location *at = &view->nav->at;
    const struct stall *loaded = &timeline->why.stall;
    if (loaded->thread != at->stall.thread || loaded->start != at->stall.start ||
        loaded->end != at->stall.end)
        load_stall(view, &at->stall);
    const bool is_stale = !timeline->arranged || rows->room != layout_room() ||
                          timeline->pin_changes != view->nav->pin_changes;
    if (is_stale) {
        arrange(view);
        view->scroll.top = 0;
    }
    if (at->thread && at->thread != timeline->selected && !view->nav->history.count)
        go_to_life_of(view, at->thread);
    if (at->thread && (is_stale || at->thread != timeline->selected)) {
        rows_reveal(rows, view->analysis, at->thread);
        view->scroll.selected = rows_find(rows, at->thread);
    } else if (!at->thread) {
        select_first_thread(view);
    } else if (selected_row(view)->kind == ROW_LANE && at->cursor != timeline->selected_at) {
        take_selected_thread(view);
    }
    if (timeline->charted_from != at->from || timeline->charted_length != at->length)
        fit_flame_charts(view);
    timeline->selected = at->thread;
    timeline->selected_at = at->cursor;
    timeline->arranged = true;
    scroll_fit(&view->scroll, rows->count, (int)(is_stale ? rows->room : view->scroll.height));
}

/* The function under the cursor, if a flame chart's row is selected. */
static struct link selected_call(const struct view *view)
{
    const struct timeline_row *row = selected_row(view);
    if (row->kind != ROW_FLAME || !view->axis.cells)
        return EVERYTHING;
    const struct code_painter painter = timeline_painter(view);
    const struct flame_chart chart = flames_read(&painter, row->thread);
    const struct link link = flames_link_at(&painter, &chart, row->depth, view->nav->at.cursor);
    free(chart.cells);
    return link;
}

static void fit_at_cursor(struct view *view)
{
    const struct timeline_row *row = selected_row(view);
    const nanos cursor = view->nav->at.cursor;
    struct slice slice;
    struct span span;
    const struct link call = selected_call(view);
    if (call.target) {
        navigation_fit(view->nav, call.from, call.to);
    } else if (row->kind == ROW_LANE) {
        const struct thread *thread = trace_thread(view->analysis->trace, view->nav->at.thread);
        navigation_fit(view->nav, thread->start, thread->end);
    } else if (row->kind != ROW_SPANS) {
        if (store_slice_at(view->analysis->store, track_of_thread(row->thread), cursor, &slice))
            navigation_fit(view->nav, slice.since, slice.end);
    } else if (view->axis.cells && stretches_span_at(view->analysis, &view->axis, row->lane,
                                                     &timeline_of(view)->async, cursor, &span)) {
        navigation_fit(view->nav, span.start, span.end);
    }
}

/* At the start or the end of a job, that is where the job's time went. Otherwise it is a wait, or
 * the one that has just ended, or where a running thread was sampled most. */
static struct link selected(struct view *view)
{
    struct store *store = view->analysis->store;
    const struct location *at = &view->nav->at;
    const bool in_job = navigation_in_stall(view->nav) && !stall_is_wait(at->stall.kind);
    const struct link call = selected_call(view);
    if (call.target)
        return call;
    struct slice slice = {.state = STATE_UNKNOWN};
    store_slice_at(store, track_of_thread(at->thread), at->cursor, &slice);
    if (in_job && at->thread == at->stall.thread &&
        (at->cursor == at->stall.start || at->cursor == at->stall.end ||
         slice.state == STATE_WOKEN))
        return link_to_moment(at->thread, 0, at->stall.start, at->stall.end);
    if (slice.state == STATE_WOKEN && slice.object)
        store_slice_at(store, track_of_thread(at->thread), slice.start - 1, &slice);
    if (slice.state == STATE_WAITING)
        return link_to_wait(at->thread, &slice);
    const struct link running =
        slice.state == STATE_RUNNING
            ? playback_source_of(view->analysis,
                                 link_to_moment(at->thread, 0, slice.start, slice.end))
            : EVERYTHING;
    if (running.stack || running.other_stack)
        return running;
    return (struct link){.target = at->thread ? TO_THREAD : TO_NOTHING, .thread = at->thread};
}

static void fold(struct view *view)
{
    view->scroll.selected =
        rows_flip(&timeline_of(view)->rows, view->analysis, view->scroll.selected);
    take_selected_thread(view);
}

static void fold_all(struct view *view)
{
    struct rows *rows = &timeline_of(view)->rows;
    if (stall_is_request_or_span(view->nav->at.stall.kind))
        rows->only_leading = !rows->only_leading;
    else
        rows_flip_all(rows);
    arrange(view);
    view->scroll.selected = 0;
    take_selected_thread(view);
}

static void flip_flame_chart(struct view *view)
{
    struct rows *rows = &timeline_of(view)->rows;
    const thread_id thread = view->nav->at.thread;
    const bool was_open = map_get(&rows->flames, 0, thread);
    const uint32_t depth = was_open || !thread ? 0 : flame_depth(view, thread);
    if (!was_open && !depth) {
        view->nav->message =
            label("No stacks of %s are in sight.", words_thread(view->analysis, thread).text);
        return;
    }
    if (was_open)
        map_remove(&rows->flames, 0, thread);
    else
        map_put(&rows->flames, 0, thread, depth);
    arrange(view);
    rows_reveal(rows, view->analysis, thread);
    struct scroll *scroll = &view->scroll;
    scroll->selected = rows_find(rows, thread);
    const size_t end = scroll->selected + depth + 1;
    scroll->top = MIN(MAX(end, scroll->top + rows->room) - rows->room, scroll->selected);
}

static void drill(struct view *view)
{
    const struct link link = selected(view);
    if (row_is_group(selected_row(view)->kind))
        fold(view);
    else if (link.target == TO_MOMENT)
        navigation_show_details(view->nav, link);
    else if (link.target != TO_WAKING)
        navigation_follow(view->nav, link);
    else if (!navigation_show_source(view->nav, link))
        navigation_follow(view->nav, (struct link){.target = TO_OBJECT, .object = link.object});
}

static void reorder(struct view *view)
{
    timeline_of(view)->rows.order = (timeline_of(view)->rows.order + 1) % ORDER_COUNT;
    timeline_of(view)->arranged = false;
    view->nav->message =
        label("Threads are in order of %s.", ROW_ORDER_NAMES[timeline_of(view)->rows.order]);
}

static bool act(struct view *view, enum action action)
{
    if ((action == ACTION_DRILL || action == ACTION_INSPECT) && timeline_is_at_phase(view))
        navigation_show_details(view->nav, view->nav->at.phase);
    else if (action == ACTION_FLAME_CHART)
        flip_flame_chart(view);
    else if (action == ACTION_FIT)
        fit_at_cursor(view);
    else if (action == ACTION_NEXT_CHANGE || action == ACTION_PREVIOUS_CHANGE)
        stepping_change(view, action == ACTION_NEXT_CHANGE);
    else if (action == ACTION_WAKER)
        stepping_waker(view);
    else if (action == ACTION_WOKEN)
        stepping_woken(view);
    else if (action == ACTION_DRILL)
        drill(view);
    else if (action == ACTION_FOLD)
        fold(view);
    else if (action == ACTION_FOLD_ALL)
        fold_all(view);
    else if (action == ACTION_SORT)
        reorder(view);
    else if (scroll_act(&view->scroll, action))
        take_selected_thread(view);
    else
        return navigation_travel(view->nav, action);
    return true;
}

static bool find(struct view *view, bool forward)
{
    return search_step(view->nav, &timeline_of(view)->involved, forward);
}

static void click(struct view *view, int y, int x)
{
    const int line = y - view->scroll.y;
    navigation_click(view->nav, x);
    if (line < 0 || line >= timeline_lines(view))
        return;
    view->scroll.selected =
        (size_t)(timeline_row_in_line(view, line) - timeline_of(view)->rows.items);
    take_selected_thread(view);
}

static bool explain(struct view *view, struct page *page)
{
    if (navigation_in_stall(view->nav))
        page_add_why(page, view->analysis, &timeline_of(view)->why);
    return navigation_in_stall(view->nav);
}

const struct view_type TIMELINE_VIEW = {
    .name = "Timeline",
    .hints = HINTS(ACTION_NEXT_STALL, ACTION_NEXT_CHANGE, ACTION_WAKER, ACTION_ZOOM_IN,
                   ACTION_FLAME_CHART, ACTION_SEARCH, ACTION_DRILL, ACTION_FILTER_THREAD,
                   ACTION_FILTER_LOCK, ACTION_PAN_LEFT, ACTION_BACK, ACTION_MARK, ACTION_PLAY,
                   ACTION_FOLD, ACTION_FIT, ACTION_PIN, ACTION_RULER, ACTION_BOOKMARK),
    .state_size = sizeof(struct timeline),
    .open = open_timeline,
    .refresh = forget,
    .close = close_timeline,
    .update = update,
    .draw = layout_draw,
    .act = act,
    .selected = selected,
    .find = find,
    .click = click,
    .explain = explain,
    .has_axis = true,
    .has_changes = true,
};
