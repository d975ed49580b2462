#include "base/text.h"
#include "ui/detail.h"
#include "ui/lane.h"
#include "ui/stepping.h"
#include "ui/view.h"

#define HEAD_ROWS 3 /* the ruler, concurrency and the path */
#define NAME_CELLS_MAX 16
#define TITLE_CELLS 14
#define THREAD_ROWS_MIN 4

static int tid_cells(const struct scene *scene)
{
    int32_t largest = 0;
    VEC_EACH (thread, &scene->rows.threads)
        largest = GREATER(largest, scene->analysis->trace->threads.items[*thread].tid);
    return text_width(label("%d", largest).text);
}

static struct scale scale_of(const struct scene *scene)
{
    int name_cells = 0;
    for (size_t row = 0; row < scene->rows.threads.count && name_cells < NAME_CELLS_MAX; row++) {
        const int cells =
            text_width(trace_thread_name(scene->analysis->trace, scene->rows.threads.items[row]));
        name_cells = CLAMP(cells, name_cells, NAME_CELLS_MAX);
    }
    const int wanted = GREATER(name_cells + tid_cells(scene) + 2, TITLE_CELLS) + 1;
    struct scale scale = {.left = LESSER(wanted, COLS / 3), .from = scene->place.from};
    scale.cells = GREATER(COLS - scale.left, 1);
    scale.step = GREATER((scene->place.span + scale.cells - 1) / scale.cells, 1);
    return scale;
}

static void draw_thread_name(const struct scene *scene, int y, int left, thread_id thread)
{
    const struct trace *trace = scene->analysis->trace;
    const bool selected = thread == scene->place.thread;
    const struct label tid = label("%d", trace->threads.items[thread].tid);
    const int tid_x = left >= TITLE_CELLS ? left - 1 - text_width(tid.text) : left;
    /* Threads of other programs appear only as wakers. */
    const enum role role = selected                                   ? ROLE_KEY
                           : scene->analysis->program.members[thread] ? ROLE_PLAIN
                                                                      : ROLE_FAINT;
    if (selected)
        draw_glyph(y, 0, ROLE_POINTER);
    draw_within(y, 1, tid_x - 2, theme_style(role), trace_thread_name(trace, thread));
    draw_within(y, tid_x, left - tid_x, theme_style(ROLE_FAINT), tid.text);
}

static void draw_cursor(const struct scene *scene, const struct scale *scale, struct area lanes)
{
    const int x = scale_column(scale, scene->place.cursor);
    draw_glyph(lanes.top, x, ROLE_CURSOR);
    for (int y = lanes.top + 1; y < lanes.top + lanes.height; y++)
        mvchgat(y, x, 1, A_REVERSE, (short)PAIR_NUMBER(theme_style(ROLE_CURSOR)), NULL);
}

static void draw_lanes(const struct scene *scene, struct area lanes)
{
    const struct analysis *analysis = scene->analysis;
    const struct scroll *scroll = &scene->scrolls[VIEW_TIMELINE];
    const struct scale scale = scale_of(scene);
    const attr_t title = theme_style(ROLE_STRONG);
    draw_within(lanes.top, 1, scale.left - 2, theme_style(ROLE_FAINT),
                label("%s wide", nanos_span(scene->place.span).text).text);
    lane_draw_ruler(&scale, lanes.top);
    draw_within(lanes.top + 1, 1, scale.left - 2, title, "concurrency");
    lane_draw_concurrency(analysis, &scale, lanes.top + 1);
    draw_within(lanes.top + 2, 1, scale.left - 2, title, "critical path");
    lane_draw_path(analysis, &scale, lanes.top + 2);
    for (size_t row = scroll->top; row < scroll_end(scroll); row++) {
        const int y = lanes.top + HEAD_ROWS + (int)(row - scroll->top);
        draw_thread_name(scene, y, scale.left, scene->rows.threads.items[row]);
        lane_draw_thread(analysis, &scale, y, scene->rows.threads.items[row]);
    }
    draw_cursor(scene, &scale, lanes);
}

/* Threads get what the pane and the legend leave, and the pane gets what the threads do not need.
 */
static void draw(struct scene *scene, struct area area)
{
    struct scroll *scroll = &scene->scrolls[VIEW_TIMELINE];
    const int spare = GREATER(area.height - HEAD_ROWS - THREAD_ROWS_MIN, 0);
    const int detail = LESSER(spare, DETAIL_ROWS);
    const int legend = LESSER(spare - detail, 2);
    scroll_fit(scroll, scene->rows.threads.count, area.height - HEAD_ROWS - detail - legend);
    const int shown = (int)(scroll_end(scroll) - scroll->top);
    draw_lanes(scene, (struct area){area.top, HEAD_ROWS + shown});

    const int y = area.top + HEAD_ROWS + shown;
    const int bottom = area.top + area.height - legend;
    detail_draw(scene, (struct area){y, bottom - y});
    lane_draw_legend((struct area){bottom, legend});
    if ((size_t)shown < scroll->count && COLS >= 60)
        draw_right(
            area.top - 1, ROLE_FAINT,
            label("rows %zu-%zu/%zu", scroll->top + 1, scroll_end(scroll), scroll->count).text);
}

static void zoom(struct scene *scene, bool in)
{
    const struct place *place = &scene->place;
    const nanos before = place->cursor - place->from;
    if (!in)
        scene_show(scene, place->cursor - before * 2, LESSER(place->span, NANOS_MAX / 2) * 2);
    else if (place->span / 2 >= MICROSECOND)
        scene_show(scene, place->cursor - before / 2, place->span / 2);
}

static void pan(struct scene *scene, nanos by)
{
    struct place *place = &scene->place;
    const nanos offset = place->cursor - place->from;
    scene_show(scene, place->from + by, place->span);
    place->cursor = place->from + offset;
}

static bool slice_at_cursor(const struct scene *scene, struct slice *slice)
{
    return store_slice_at(scene->analysis->store, track_of_thread(scene->place.thread),
                          scene->place.cursor, slice);
}

static void drill(struct scene *scene)
{
    struct slice slice;
    if (slice_at_cursor(scene, &slice) && slice.object)
        scene_follow(scene, (struct link){.object = slice.object});
    else
        scene->message = label("Put the cursor on a wait to list its object's transitions.");
}

static void select_by_scroll(struct scene *scene, enum action action)
{
    struct scroll *scroll = &scene->scrolls[VIEW_TIMELINE];
    scroll_fit(scroll, scene->rows.threads.count, (int)scroll->height);
    if (scroll_act(scroll, action) && scroll->count)
        scene->place.thread = scene->rows.threads.items[scroll->selected];
}

static void act(struct scene *scene, enum action action)
{
    const struct place *place = &scene->place;
    struct slice slice;
    switch (action) {
    case ACTION_ZOOM_IN:
    case ACTION_ZOOM_OUT:
        zoom(scene, action == ACTION_ZOOM_IN);
        break;
    case ACTION_PAN_LEFT:
    case ACTION_PAN_RIGHT:
        pan(scene, place->span / (action == ACTION_PAN_LEFT ? -4 : 4));
        break;
    case ACTION_LEFT:
    case ACTION_RIGHT:
        scene_set_cursor(scene,
                         place->cursor + scale_of(scene).step * (action == ACTION_LEFT ? -1 : 1));
        break;
    case ACTION_FIT:
        if (slice_at_cursor(scene, &slice))
            scene_fit(scene, slice.since, slice.end);
        break;
    case ACTION_FIT_ALL:
        scene_show(scene, 0, NANOS_MAX);
        break;
    case ACTION_NEXT_FRAME:
    case ACTION_PREVIOUS_FRAME:
        stepping_frame(scene, action == ACTION_NEXT_FRAME);
        break;
    case ACTION_WAKER:
        stepping_waker(scene);
        break;
    case ACTION_WOKEN:
        stepping_woken(scene);
        break;
    case ACTION_DRILL:
        drill(scene);
        break;
    default:
        select_by_scroll(scene, action);
        break;
    }
}

static const enum action HINTS[] = {ACTION_NEXT_STALL, ACTION_NEXT_FRAME,    ACTION_WAKER,
                                    ACTION_ZOOM_IN,    ACTION_FILTER_THREAD, ACTION_FILTER_LOCK,
                                    ACTION_PAN_LEFT,   ACTION_DRILL,         ACTION_BACK,
                                    ACTION_FIT,        ACTION_NEXT_VIEW,     ACTION_NONE};

const struct view TIMELINE_VIEW = {"Timeline", draw, act, HINTS};
