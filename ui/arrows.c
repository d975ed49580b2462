#include "ui/arrows.h"

#include "analysis/walk/whole_waits.h"

/* More transitions than one in this many cells would hide the threads. */
#define CELLS_PER_ARROW 5

/* Below 0 if the thread has no row in sight. */
static int y_of(const struct scene *scene, thread_id thread)
{
    const struct scroll *scroll = &scene->scrolls[VIEW_TIMELINE];
    for (size_t row = scroll->top; row < scroll_end(scroll); row++)
        if (scene->rows.items[row].kind == ROW_THREAD && scene->rows.items[row].thread == thread)
            return scroll->y + (int)(row - scroll->top);
    return -1;
}

static void highlight_path(const struct scene *scene)
{
    const struct scale *scale = &scene->scale;
    struct slice *steps = lane_path_steps(scene->analysis, scale);
    for (int cell = 0; cell < scale->cells; cell++)
        if (steps[cell].thread && steps[cell].state <= BEHAVIOUR_IMPACT)
            draw_restyle_bar(y_of(scene, steps[cell].thread), scale->left + cell, ROLE_ON_PATH);
    free(steps);
}

static void draw_arrow(const struct scene *scene, thread_id waker, thread_id woken, nanos time,
                       enum role role)
{
    const struct scale *scale = &scene->scale;
    const int from = y_of(scene, waker);
    const int to = y_of(scene, woken);
    const int x = scale_column(scale, time);
    if (!waker || from < 0 || to < 0 || from == to || time < scale->from ||
        time > scale_time(scale, scale->cells))
        return;
    for (int y = MIN(from, to) + 1; y < MAX(from, to); y++)
        draw_over_line(y, x, role, theme_glyph(ROLE_ARROW));
    draw_text(to, x, role, theme_glyph(to < from ? ROLE_ARROW_UP : ROLE_ARROW_DOWN));
}

static void draw_transitions(const struct scene *scene)
{
    const struct scale *scale = &scene->scale;
    VEC(struct slice) shown = {0};
    struct slice crossing = {.end = scale->from};
    const size_t most = (size_t)scale->cells / CELLS_PER_ARROW;
    for (size_t seen = 0;
         shown.count <= most && seen < 4096 &&
         store_slice_after(scene->analysis->store, CROSSINGS_TRACK, crossing.end, &crossing) &&
         crossing.start < scale_time(scale, scale->cells);
         seen++)
        if (crossing.waker && filter_has_object(&scene->analysis->filter, crossing.object))
            VEC_PUSH(&shown, crossing);
    for (size_t i = 0; shown.count <= most && i < shown.count; i++)
        draw_arrow(scene, shown.items[i].waker, shown.items[i].thread, shown.items[i].start,
                   ROLE_ARROW);
    VEC_FREE(&shown);
}

void arrows_draw(const struct scene *scene)
{
    const thread_id thread = scene->place.thread;
    struct slice wait;
    highlight_path(scene);
    draw_transitions(scene);
    if (store_slice_at(scene->analysis->store, track_of_thread(thread), scene->place.cursor,
                       &wait) &&
        wait.state == STATE_WAITING) {
        wait = whole_waits_last_part(scene->analysis, thread, &wait);
        draw_arrow(scene, wait.waker, thread, wait.end, ROLE_KEY);
    }
}
