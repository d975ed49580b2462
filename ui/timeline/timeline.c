/* The Timeline view: its life cycle, and its keys. */
#include "ui/timeline/state.h"

#include "ui/search.h"
#include "ui/timeline/layout.h"
#include "ui/timeline/stepping.h"

static void forget(struct view *view)
{
    struct timeline *timeline = timeline_of(view);
    why_free(&timeline->why);
    timeline->why = (struct why){0};
    timeline->involved.threads.count = timeline->changes.times.count = 0;
    timeline->arranged = timeline->rows.only_pinned = false;
    latency_grid_free(&timeline->latencies);
    stretches_free_async(&timeline->async);
}

static void close_timeline(struct view *view)
{
    struct timeline *timeline = timeline_of(view);
    rows_free(&timeline->rows);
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
    timeline->rows.only_pinned = stall_is_request_or_span(stall->kind);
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
    if (!timeline->arranged) {
        rows_arrange(rows, view->analysis, &timeline->involved);
        view->scroll.top = 0;
    }
    if (at->thread && at->thread != timeline->selected)
        rows_reveal(rows, view->analysis, &timeline->involved, at->thread);
    if (!timeline->arranged || at->thread != timeline->selected) {
        view->scroll.selected = rows_find(rows, at->thread);
        if (view->scroll.selected == rows->count) {
            view->scroll.selected = 0;
            at->thread = rows->count ? rows->items->thread : 0;
        }
    }
    timeline->selected = at->thread;
    timeline->arranged = true;
    scroll_fit(&view->scroll, rows->count, (int)view->scroll.height);
}

static const struct timeline_row *selected_row(const struct view *view)
{
    static const struct timeline_row NONE;
    const struct rows *rows = &timeline_of(view)->rows;
    return view->scroll.selected < rows->count ? &rows->items[view->scroll.selected] : &NONE;
}

static void take_selected_thread(struct view *view)
{
    view->nav->at.thread = timeline_of(view)->selected = selected_row(view)->thread;
}

static void fit_at_cursor(struct view *view)
{
    const struct timeline_row *row = selected_row(view);
    const nanos cursor = view->nav->at.cursor;
    struct slice slice;
    struct span span;
    if (row->kind != ROW_SPANS) {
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

static void fold(struct view *view, bool all)
{
    struct scroll *scroll = &view->scroll;
    if (all && stall_is_request_or_span(view->nav->at.stall.kind)) {
        timeline_of(view)->rows.only_pinned ^= true;
    } else if (all) {
        timeline_of(view)->rows.all_flipped = !timeline_of(view)->rows.all_flipped;
        map_free(&timeline_of(view)->rows.flipped);
    }
    const size_t group =
        all ? 0 : rows_flip(&timeline_of(view)->rows, view->analysis, scroll->selected);
    rows_arrange(&timeline_of(view)->rows, view->analysis, &timeline_of(view)->involved);
    scroll->selected = group;
    take_selected_thread(view);
}

static void drill(struct view *view)
{
    const struct link link = selected(view);
    if (selected_row(view)->count)
        fold(view, false);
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
    if (action == ACTION_FIT)
        fit_at_cursor(view);
    else if (action == ACTION_NEXT_CHANGE || action == ACTION_PREVIOUS_CHANGE)
        stepping_change(view, action == ACTION_NEXT_CHANGE);
    else if (action == ACTION_WAKER)
        stepping_waker(view);
    else if (action == ACTION_WOKEN)
        stepping_woken(view);
    else if (action == ACTION_DRILL)
        drill(view);
    else if (action == ACTION_FOLD || action == ACTION_FOLD_ALL)
        fold(view, action == ACTION_FOLD_ALL);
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
    if (scroll_click(&view->scroll, y))
        take_selected_thread(view);
    navigation_click(view->nav, x);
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
                   ACTION_DRILL, ACTION_FILTER_THREAD, ACTION_FILTER_LOCK, ACTION_PAN_LEFT,
                   ACTION_BACK, ACTION_MARK, ACTION_PLAY, ACTION_FOLD, ACTION_FIT),
    .state_size = sizeof(struct timeline),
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
