/* One request as a waterfall, on the same axis as the timeline. */
#include "present/pages/waterfall.h"

#include <string.h>

#include "present/wording/words.h"
#include "ui/marks.h"

/* Its rule, and the facts of the selected row. */
#define PANE_ROWS 6

struct waterfall_state {
    struct waterfall waterfall; /* has no root until it is made */
    bool all_are_open;
    VEC(size_t) rows_by_line; /* as last drawn */
};

static struct waterfall *waterfall_of(const struct view *view)
{
    return &((struct waterfall_state *)view->state)->waterfall;
}

static struct waterfall_row *selected_row(const struct view *view)
{
    return waterfall_of(view)->shown.items[view->scroll.selected];
}

static void forget(struct view *view)
{
    struct waterfall_state *state = view->state;
    waterfall_free(&state->waterfall);
    VEC_FREE(&state->rows_by_line);
}

static void update(struct view *view)
{
    struct waterfall *waterfall = waterfall_of(view);
    if (!waterfall->root) {
        const struct stall stall = why_stall_of(view->analysis, view->about);
        waterfall_make(waterfall, view->analysis, &stall);
    }
    scroll_fit(&view->scroll, waterfall->shown.count, (int)view->scroll.height);
}

static void draw_pane(const struct view *view, struct area area)
{
    const struct scroll *scroll = &view->scroll;
    const struct waterfall_row *row = selected_row(view);
    struct page page = screen_page();
    page_add_waterfall_facts(&page, waterfall_of(view), row);
    draw_rule(area.top, label("Row %zu of %zu", scroll->selected + 1, scroll->count).text);
    if (*waterfall_legend(waterfall_of(view)))
        draw_right(area.top, ROLE_FAINT, label(" %s ", waterfall_legend(waterfall_of(view))).text);
    draw_page(area_below(area, area.top + 1), &page);
    page_free(&page);
}

static void fill_rows(const struct view *view, struct page *page, bool wraps)
{
    struct waterfall_state *state = view->state;
    state->rows_by_line.count = 0;
    for (size_t number = view->scroll.top; number < scroll_end(&view->scroll); number++) {
        page_add_waterfall_row(page, &state->waterfall, state->waterfall.shown.items[number],
                               axis_columns(&view->axis), wraps);
        while (state->rows_by_line.count < page->lines.count)
            VEC_PUSH(&state->rows_by_line, number);
    }
}

/* Long words get further lines while there is room for all of those. Returns the row after them. */
static int draw_rows(const struct view *view)
{
    const struct waterfall_state *state = view->state;
    const struct scroll *scroll = &view->scroll;
    struct page page = screen_page();
    fill_rows(view, &page, true);
    if (page.lines.count > scroll->height) {
        page_free(&page);
        fill_rows(view, &page, false);
    }
    const int end = draw_page((struct area){scroll->y, (int)scroll->height}, &page);
    int y = scroll->y;
    while (state->rows_by_line.items[y - scroll->y] != scroll->selected)
        y++;
    draw_text(y, 0, ROLE_SELECTED, theme_glyph(ROLE_POINTER));
    draw_restyle(y, 1, view->axis.left - 2, ROLE_SELECTED);
    page_free(&page);
    return end;
}

static void draw(struct view *view, struct area area)
{
    const struct location *at = &view->nav->at;
    struct scroll *scroll = &view->scroll;
    /* Lines of a page begin in column 1. */
    const int left = 1 + waterfall_text_cells(screen_page().width);
    const int cells = MAX(COLS - left, 1);
    view->axis =
        (struct axis){left, cells, at->from, MAX((at->length + cells - 1) / cells, 1), at->length};
    scroll_fit(scroll, scroll->count, area.height - 1 - MIN(PANE_ROWS, area.height / 2));
    scroll->y = area.top + 1;
    axis_draw_ruler(view->analysis, &view->axis, area.top);
    const int y = draw_rows(view);
    marks_draw(view, (struct area){area.top, y - area.top});
    draw_pane(view, area_below(area, y));
}

/* The row's stretch under the cursor, or else its longest. */
static const struct waterfall_stretch *selected_stretch(const struct view *view)
{
    VEC_EACH (stretch, &selected_row(view)->stretches)
        if (stretch->start <= view->nav->at.cursor && view->nav->at.cursor < stretch->end)
            return stretch;
    return waterfall_longest(selected_row(view));
}

static struct link selected(struct view *view)
{
    const struct waterfall_row *row = selected_row(view);
    const struct waterfall_stretch *stretch = selected_stretch(view);
    const struct job *job = row->request ? &row->request->job : NULL;
    if (job)
        return link_to_moment(job_timeline(job), 0, job->start, job->end);
    return link_to_moment(stretch->thread, row->cause.culprit.object, stretch->start, stretch->end);
}

static void follow_selection(struct view *view)
{
    navigation_set_cursor(view->nav, waterfall_longest(selected_row(view))->start);
}

/* The timeline then has the threads of the whole request, so that it shows who waits for whom. */
static void show_on_timeline(struct view *view)
{
    struct navigation *nav = view->nav;
    const struct waterfall_stretch stretch = *selected_stretch(view);
    navigation_show_moment(nav, view->about);
    nav->at.thread = stretch.thread;
    navigation_fit(nav, stretch.start, stretch.end);
    navigation_set_cursor(nav, stretch.start);
}

/* On a row that cannot open, it closes the one that it lies in. */
static void fold(struct view *view)
{
    struct waterfall *waterfall = waterfall_of(view);
    const uint32_t depth = selected_row(view)->depth;
    if (!waterfall_can_open(waterfall, selected_row(view)))
        while (view->scroll.selected && selected_row(view)->depth >= depth)
            view->scroll.selected--;
    waterfall_set_open(waterfall, selected_row(view), !selected_row(view)->is_open);
}

static void fold_all(struct view *view)
{
    struct waterfall_state *state = view->state;
    state->all_are_open = !state->all_are_open;
    view->scroll.selected = 0;
    waterfall_set_all_open(&state->waterfall, state->all_are_open);
}

static void step(struct view *view, bool forward)
{
    const nanos cursor = view->nav->at.cursor;
    nanos next = cursor;
    VEC_EACH (stretch, &selected_row(view)->stretches) {
        const nanos edges[] = {stretch->start, stretch->end};
        for (size_t i = 0; i < COUNT_OF(edges); i++) {
            const bool is_ahead = forward ? edges[i] > cursor : edges[i] < cursor;
            if (is_ahead && (next == cursor || llabs(edges[i] - cursor) < llabs(next - cursor)))
                next = edges[i];
        }
    }
    navigation_set_cursor(view->nav, next);
    if (next == cursor)
        view->nav->message = label("This row has nothing %s.", forward ? "later" : "earlier");
}

/* A wait for another thread is shown beside where that one was. */
static bool show_source(struct view *view)
{
    const struct waterfall_row *row = selected_row(view);
    const struct party *waiter = &row->cause.waiter;
    const struct party *culprit = &row->cause.culprit;
    struct link link = {.target = TO_SOURCE,
                        .stack = row->calls.count ? row->place : culprit->stack};
    if (waiter->thread && waiter->thread != culprit->thread)
        link = (struct link){.target = TO_SOURCE,
                             .thread = waiter->thread,
                             .other = culprit->thread,
                             .stack = waiter->stack,
                             .other_stack = culprit->stack};
    return navigation_show_source(view->nav, link);
}

static bool act(struct view *view, enum action action)
{
    const struct waterfall_row *row = selected_row(view);
    const bool is_closed = !row->is_open && waterfall_can_open(waterfall_of(view), row);
    if (action == ACTION_FOLD || (action == ACTION_DRILL && is_closed))
        fold(view);
    else if (action == ACTION_DRILL)
        show_on_timeline(view);
    else if (action == ACTION_FOLD_ALL)
        fold_all(view);
    else if (action == ACTION_FIT)
        navigation_fit(view->nav, selected_stretch(view)->start, selected_stretch(view)->end);
    else if (action == ACTION_FIT_ALL)
        navigation_show(view->nav, view->about.from, view->about.to - view->about.from);
    else if (action == ACTION_NEXT_CHANGE || action == ACTION_PREVIOUS_CHANGE)
        step(view, action == ACTION_NEXT_CHANGE);
    else if (action == ACTION_SOURCE)
        return show_source(view);
    else if (scroll_act(&view->scroll, action))
        follow_selection(view);
    else
        return navigation_travel(view->nav, action);
    return true;
}

static bool row_matches(void *context, size_t number)
{
    const struct view *view = context;
    const struct waterfall_row *row = waterfall_of(view)->shown.items[number];
    return strcasestr(waterfall_words(view->analysis, row).text, view->query->text);
}

static bool find(struct view *view, bool forward)
{
    const bool is_found = scroll_find(&view->scroll, forward, row_matches, view);
    if (is_found)
        follow_selection(view);
    return is_found;
}

static void click(struct view *view, int y, int x)
{
    const struct waterfall_state *state = view->state;
    const size_t line = (size_t)(y - view->scroll.y);
    if (line < state->rows_by_line.count) {
        view->scroll.selected = MIN(state->rows_by_line.items[line], view->scroll.count - 1);
        follow_selection(view);
    }
    navigation_click(view->nav, x);
}

static bool explain(struct view *view, struct page *page)
{
    page_add_waterfall_rows(page, waterfall_of(view), SIZE_MAX);
    return true;
}

const struct view_type WATERFALL_VIEW = {
    .name = "Waterfall",
    .hints = HINTS(ACTION_DOWN, ACTION_DRILL, ACTION_FOLD, ACTION_BACK, ACTION_ZOOM_IN,
                   ACTION_SOURCE, ACTION_FIT, ACTION_RULER, ACTION_COPY),
    .state_size = sizeof(struct waterfall_state),
    .refresh = forget,
    .update = update,
    .draw = draw,
    .act = act,
    .selected = selected,
    .find = find,
    .click = click,
    .explain = explain,
    .has_axis = true,
    .has_changes = true,
};
