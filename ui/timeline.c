#include <string.h>

#include "base/text.h"
#include "ui/arrows.h"
#include "ui/detail.h"
#include "ui/stepping.h"
#include "ui/view.h"

#define HEAD_ROWS 3 /* the ruler, concurrency and the path */
#define LOCK_ROWS 2
#define TITLE_CELLS 14
#define THREAD_ROWS_MIN 4
/* A folded group's load is that of so many of its threads, evenly spaced. */
#define GROUP_THREADS_DRAWN 64

static void draw_name(const struct scene *scene, int y, const struct timeline_row *row,
                      bool selected)
{
    const struct analysis *analysis = scene->analysis;
    const int left = scene->scale.left;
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
    draw_within(y, 1 + row->indent, number_x - 2 - row->indent, theme_style(role),
                rows_name(analysis, row).text);
    draw_within(y, number_x, left - number_x, theme_style(ROLE_FAINT), number.text);
}

static void draw_lane(const struct scene *scene, int y, const struct timeline_row *row)
{
    struct track tracks[GROUP_THREADS_DRAWN];
    const uint32_t count = row->folded ? MIN(row->count, GROUP_THREADS_DRAWN) : 0;
    for (uint32_t i = 0; i < count; i++)
        tracks[i] = track_of_thread(
            scene->rows.members.items[row->first + (uint64_t)i * row->count / count]);
    if (row->folded)
        lane_draw_load(scene->analysis, &scene->scale, y, tracks, count);
    else if (row->kind == ROW_SPANS)
        lane_draw_spans(scene->analysis, &scene->scale, y, row->lane);
}

/* All are read at once, which takes every CPU. */
static void draw_threads(const struct scene *scene, const struct scroll *scroll)
{
    const struct timeline_row *rows = scene->rows.items;
    VEC(struct track) tracks = {0};
    for (size_t row = scroll->top; row < scroll_end(scroll); row++)
        if (rows[row].kind == ROW_THREAD)
            VEC_PUSH(&tracks, track_of_thread(rows[row].thread));
    struct state_times *cells =
        lane_state_times(scene->analysis, &scene->scale, tracks.items, tracks.count);
    for (size_t row = scroll->top, drawn = 0; row < scroll_end(scroll); row++)
        if (rows[row].kind == ROW_THREAD)
            lane_draw_thread(scene->analysis, &scene->scale, scroll->y + (int)(row - scroll->top),
                             rows[row].thread, cells + drawn++ * (size_t)scene->scale.cells);
    free(cells);
    VEC_FREE(&tracks);
}

static void draw_head(const struct scene *scene, int y)
{
    static const char *const TITLES[] = {"concurrency", "critical path", "held by", "queue"};
    const struct analysis *analysis = scene->analysis;
    lane_draw_ruler(&scene->scale, y);
    for (int i = 0; y + 1 + i < scene->scrolls[VIEW_TIMELINE].y; i++)
        draw_within(y + 1 + i, 1, scene->scale.left - 2, theme_style(ROLE_STRONG), TITLES[i]);
    lane_draw_concurrency(analysis, &scene->scale, y + 1);
    lane_draw_path(analysis, &scene->scale, y + 2);
    if (scene->scrolls[VIEW_TIMELINE].y > y + HEAD_ROWS)
        lane_draw_lock(analysis, &scene->scale, y + HEAD_ROWS);
}

/* Threads get what the pane and the legend leave, and the pane gets what the threads do not need.
 */
static void draw(struct scene *scene, struct area area)
{
    struct scroll *scroll = scene_scroll(scene);
    const int head =
        HEAD_ROWS + (scene->analysis->filter.objects && area.height > 12 ? LOCK_ROWS : 0);
    const int spare = MAX(area.height - head - THREAD_ROWS_MIN, 0);
    const int detail = MIN(spare, DETAIL_ROWS);
    const int legend = MIN(spare - detail, 2);
    scroll_fit(scroll, scene->rows.count, area.height - head - detail - legend);
    scroll->y = area.top + head;
    scene->scale =
        scale_of(MAX(scene->rows.name_cells + scene->rows.tid_cells + 2, TITLE_CELLS) + 1,
                 scene->place.from, scene->place.span);
    draw_head(scene, area.top);
    int y = scroll->y;
    for (size_t row = scroll->top; row < scroll_end(scroll); row++, y++) {
        draw_name(scene, y, &scene->rows.items[row], row == scroll->selected);
        draw_lane(scene, y, &scene->rows.items[row]);
    }
    draw_threads(scene, scroll);
    arrows_draw(scene);
    lane_draw_cursor(&scene->scale, (struct area){area.top, y - area.top}, scene->place.cursor,
                     scene->mark);

    const int bottom = area.top + area.height - legend;
    detail_draw(scene, (struct area){y, bottom - y});
    lane_draw_legend((struct area){bottom, legend});
    if (scroll->height < scroll->count && COLS >= 70 && !scene_in_stall(scene) && bottom - y >= 2)
        draw_right(
            y, ROLE_FAINT,
            label(" rows %zu-%zu of %zu ", scroll->top + 1, scroll_end(scroll), scroll->count)
                .text);
}

static const struct timeline_row *selected_row(struct scene *scene)
{
    static const struct timeline_row NONE;
    struct scroll *scroll = scene_scroll(scene);
    scroll_fit(scroll, scene->rows.count, (int)scroll->height);
    return scroll->count ? &scene->rows.items[scroll->selected] : &NONE;
}

static bool slice_at_cursor(struct scene *scene, struct slice *slice)
{
    const struct timeline_row *row = selected_row(scene);
    const struct track track = row->kind == ROW_SPANS ? (struct track){TRACK_SPANS, row->lane}
                                                      : track_of_thread(row->thread);
    return store_slice_at(scene->analysis->store, track, scene->place.cursor, slice);
}

/* A wait; or the one that has just ended; or where a running thread was next sampled. */
static struct link selected(struct scene *scene)
{
    struct store *store = scene->analysis->store;
    const thread_id thread = scene->place.thread;
    struct slice slice = {.state = STATE_UNKNOWN};
    struct slice sample;
    store_slice_at(store, track_of_thread(thread), scene->place.cursor, &slice);
    if (slice.state == STATE_WOKEN && slice.object)
        store_slice_at(store, track_of_thread(thread), slice.start - 1, &slice);
    if (slice.state == STATE_WAITING)
        return link_to_wait(thread, &slice);
    if (slice.state == STATE_RUNNING &&
        store_slice_after(store, (struct track){TRACK_SAMPLES, thread}, scene->place.cursor,
                          &sample) &&
        sample.start < slice.end)
        return (struct link){.target = TO_SOURCE, .thread = thread, .stack = sample.stack};
    return (struct link){.target = thread ? TO_THREAD : TO_NOTHING, .thread = thread};
}

static void fold(struct scene *scene, bool all)
{
    struct scroll *scroll = scene_scroll(scene);
    selected_row(scene);
    if (all) {
        scene->rows.all_flipped = !scene->rows.all_flipped;
        map_free(&scene->rows.flipped);
    }
    const size_t group = all ? 0 : rows_flip(&scene->rows, scene->analysis, scroll->selected);
    rows_arrange(&scene->rows, scene->analysis, &scene->involved);
    scroll->selected = group;
    scene->place.thread = selected_row(scene)->thread;
}

static void drill(struct scene *scene)
{
    const struct link link = selected(scene);
    if (selected_row(scene)->count)
        fold(scene, false);
    else if (link.target != TO_WAKING)
        scene_follow(scene, link);
    else if (!scene_show_source(scene, link))
        scene_follow(scene, (struct link){.target = TO_OBJECT, .object = link.object});
}

static void reorder(struct scene *scene)
{
    scene->rows.order = (scene->rows.order + 1) % ORDER_COUNT;
    scene_arrange(scene);
    scene->message = label("Threads are in order of %s.", ROW_ORDER_NAMES[scene->rows.order]);
}

static bool act(struct scene *scene, enum action action)
{
    struct slice slice;
    selected_row(scene);
    if (action == ACTION_FIT && slice_at_cursor(scene, &slice))
        scene_fit(scene, slice.since, slice.end);
    else if (action == ACTION_NEXT_FRAME || action == ACTION_PREVIOUS_FRAME)
        stepping_frame(scene, action == ACTION_NEXT_FRAME);
    else if (action == ACTION_WAKER)
        stepping_waker(scene);
    else if (action == ACTION_WOKEN)
        stepping_woken(scene);
    else if (action == ACTION_DRILL)
        drill(scene);
    else if (action == ACTION_FOLD || action == ACTION_FOLD_ALL)
        fold(scene, action == ACTION_FOLD_ALL);
    else if (action == ACTION_SORT)
        reorder(scene);
    else if (scroll_act(scene_scroll(scene), action))
        scene->place.thread = selected_row(scene)->thread;
    else
        return scene_travel(scene, action);
    return true;
}

/* Among all the threads, since folded ones have no row. */
static bool find(struct scene *scene, bool forward)
{
    const struct analysis *analysis = scene->analysis;
    const size_t pinned = scene->involved.threads.count;
    const size_t count = pinned + scene->rows.members.count;
    thread_id *all = mem_alloc(count, sizeof *all);
    size_t at = 0;
    for (size_t i = 0; i < count; i++) {
        all[i] =
            i < pinned ? scene->involved.threads.items[i] : scene->rows.members.items[i - pinned];
        at = all[i] == scene->place.thread ? i : at;
    }
    bool found = false;
    for (size_t tries = 0; tries < count && !found; tries++) {
        at = (at + (forward ? 1 : count - 1)) % count;
        found = strcasestr(trace_thread_name(analysis->trace, all[at]), scene->query.text) ||
                thread_matches(analysis->trace, all[at], scene->query.text);
    }
    if (found)
        scene_select(scene, all[at]);
    free(all);
    return found;
}

static void click(struct scene *scene, int y, int x)
{
    if (scroll_click(scene_scroll(scene), y))
        scene->place.thread = selected_row(scene)->thread;
    if (x >= scene->scale.left)
        scene_set_cursor(scene, scale_time(&scene->scale, x - scene->scale.left));
}

static const enum action HINTS[] = {
    ACTION_NEXT_STALL,    ACTION_NEXT_FRAME,  ACTION_WAKER,    ACTION_ZOOM_IN, ACTION_DRILL,
    ACTION_FILTER_THREAD, ACTION_FILTER_LOCK, ACTION_PAN_LEFT, ACTION_BACK,    ACTION_MARK,
    ACTION_PLAY,          ACTION_FOLD,        ACTION_FIT,      ACTION_NONE};

const struct view TIMELINE_VIEW = {"Timeline", draw, act, selected, find, click, .hints = HINTS};
