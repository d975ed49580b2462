#include "ui/timeline/arrows.h"

#include "ui/charts/waits.h"

/* More transitions than one in this many cells would hide the threads. */
#define CELLS_PER_ARROW 5

/* Below 0 if the thread has no row in sight. It lives at `time`. */
static int y_of(const struct view *view, thread_id thread, nanos time)
{
    for (int line = 0; line < timeline_lines(view); line++) {
        const struct timeline_row *row = timeline_row_in_line(view, line);
        if ((row->kind == ROW_THREAD || row->kind == ROW_LANE) &&
            rows_thread_at(&timeline_of(view)->rows, view->analysis->trace, row, time) == thread)
            return view->scroll.y + line;
    }
    return -1;
}

static void highlight_steps(const struct view *view, const struct slice *steps)
{
    const struct axis *axis = &view->axis;
    for (int cell = 0; cell < axis->cells; cell++)
        if (steps[cell].thread)
            draw_restyle_bar(y_of(view, steps[cell].thread, axis_time(axis, cell)),
                             axis->left + cell, ROLE_ON_PATH);
}

static void draw_arrow(const struct view *view, thread_id waker, thread_id woken, nanos time,
                       enum role role)
{
    const struct axis *axis = &view->axis;
    const int from = y_of(view, waker, time - 1);
    const int to = y_of(view, woken, time);
    const int x = axis_column(axis, time);
    if (!waker || from < 0 || to < 0 || from == to || time < axis->from ||
        time > axis_time(axis, axis->cells))
        return;
    for (int y = MIN(from, to) + 1; y < MAX(from, to); y++)
        draw_over_line(y, x, role, theme_glyph(ROLE_ARROW));
    /* A name is worth more than the arrow's head. */
    if (draw_holds_letter(to, x))
        return;
    draw_glyph(to, x, to < from ? ROLE_ARROW_UP : ROLE_ARROW_DOWN);
    draw_recolour(to, x, role, theme_style(role) & ~A_COLOR);
}

static void draw_transitions(const struct view *view)
{
    const struct axis *axis = &view->axis;
    VEC(struct slice) shown = {0};
    struct slice crossing = {.end = axis->from};
    const size_t most = (size_t)axis->cells / CELLS_PER_ARROW;
    for (size_t seen = 0;
         shown.count <= most && seen < 4096 &&
         store_slice_after(view->analysis->store, CROSSINGS_TRACK, crossing.end, &crossing) &&
         crossing.start < axis_time(axis, axis->cells);
         seen++)
        if (crossing.waker && filter_has_object(&view->analysis->filter, crossing.object))
            VEC_PUSH(&shown, crossing);
    for (size_t i = 0; shown.count <= most && i < shown.count; i++)
        draw_arrow(view, shown.items[i].waker, shown.items[i].thread, shown.items[i].start,
                   ROLE_ARROW);
    VEC_FREE(&shown);
}

/* A thread that holds a lock while it waits for its client looks idle, yet is the culprit. */
static void label_idle_holder(const struct view *view)
{
    const struct analysis *analysis = view->analysis;
    const struct axis *axis = &view->axis;
    struct wait_chain chain;
    playback_chain(analysis, view->nav->at.thread, view->nav->at.cursor, &chain);
    if (chain.count < 2)
        return;
    const struct slice *holder = &chain.links[chain.count - 1];
    const struct slice *waiter = holder - 1;
    const int y = y_of(view, holder->thread, view->nav->at.cursor);
    if (y < 0 || holder->state != STATE_WAITING ||
        waits_role(analysis, holder->thread, holder) != ROLE_IDLE ||
        waits_role(analysis, waiter->thread, waiter) != ROLE_LOCK_WAIT)
        return;
    axis_draw_label(axis, y, axis_column(axis, holder->start) - axis->left,
                    axis_column(axis, holder->end) - axis->left + 1, theme_style(ROLE_STRONG),
                    "idle, and holds the lock", "holds it");
}

void arrows_draw(const struct view *view, const struct slice *steps)
{
    const thread_id thread = view->nav->at.thread;
    struct slice wait;
    label_idle_holder(view);
    if (steps)
        highlight_steps(view, steps);
    if (steps && !view->nav->at.stall.thread)
        draw_transitions(view);
    if (store_slice_at(view->analysis->store, track_of_thread(thread), view->nav->at.cursor,
                       &wait) &&
        wait.state == STATE_WAITING) {
        wait = playback_last_part(view->analysis, thread, &wait);
        draw_arrow(view, wait.waker, thread, wait.end, ROLE_KEY);
    }
}
