/* Who ran on each CPU, on the timeline's scale; and the same as tables. */
#include "analysis/wording/words.h"
#include "ui/view.h"

#define TITLE_CELLS 15

static void fill_rivals(struct page *page, const struct scene *scene)
{
    const struct link about = scene->kept.about;
    page_add_section(
        page, label("Who kept %s off a CPU", words_thread(scene->analysis, about.thread).text).text,
        table_of_rivals(scene->analysis, about), 20);
}

static bool turn_at_cursor(struct scene *scene, struct slice *turn)
{
    return store_slice_at(scene->analysis->store,
                          (struct track){TRACK_CPU, (uint32_t)scene_scroll(scene)->selected},
                          scene->place.cursor, turn);
}

static struct label describe_turn(struct scene *scene)
{
    struct slice turn = {.state = STATE_UNKNOWN};
    turn_at_cursor(scene, &turn);
    const struct label length = nanos_span(turn.end - turn.start);
    const struct label what =
        turn.thread
            ? label("%s runs %s", words_thread(scene->analysis, turn.thread).text, length.text)
        : turn.state == STATE_WAITING ? label("idle for %s", length.text)
                                      : label("unseen");
    return label("CPU %zu at %s s: %s", scene_scroll(scene)->selected,
                 nanos_moment(scene->place.cursor, MICROSECOND).text, what.text);
}

static void draw_legend(int y, const struct scene *scene)
{
    int x = draw_text(y, draw_glyph(y, 1, ROLE_CHOSEN) + 1, ROLE_FAINT,
                      words_thread(scene->analysis, scene->place.thread).text);
    x = draw_text(y, draw_glyph(y, x + 2, ROLE_RUNNING) + 1, ROLE_FAINT, "the program");
    x = draw_text(y, draw_glyph(y, x + 2, ROLE_OTHERS) + 1, ROLE_FAINT, "others");
    draw_text(y, draw_text(y, x + 2, ROLE_LOAD, theme_bar(4)) + 1, ROLE_FAINT, "many short turns");
}

static void draw(struct scene *scene, struct area area)
{
    area = view_draw_variants(scene, area, "lanes");
    if (view_topic(scene)) {
        sheet_draw(scene, area);
        return;
    }
    struct scroll *scroll = scene_scroll(scene);
    scroll_fit(scroll, trace_cpu_limit(scene->analysis->trace),
               area.height - 3 - MIN(area.height / 3, 10));
    scroll->y = area.top + 1;
    scene->scale = scale_of(TITLE_CELLS, scene->place.from, scene->place.span);
    lane_draw_ruler(&scene->scale, area.top);
    int y = scroll->y;
    for (size_t cpu = scroll->top; cpu < scroll_end(scroll); cpu++, y++) {
        if (cpu == scroll->selected)
            draw_glyph(y, 0, ROLE_POINTER);
        draw_text(y, 1, cpu == scroll->selected ? ROLE_KEY : ROLE_PLAIN,
                  label("CPU %zu", cpu).text);
        lane_draw_cpu(scene->analysis, &scene->scale, y, (uint32_t)cpu, scene->place.thread);
    }
    lane_draw_cursor(&scene->scale, (struct area){area.top, y - area.top}, scene->place.cursor,
                     scene->mark);
    draw_rule(y, scroll->count ? describe_turn(scene).text
                               : "The trace does not say which CPUs threads ran on");
    const int bottom = area.top + area.height - 1;
    if (scene->place.thread)
        draw_page((struct area){y + 1, bottom - y - 1},
                  pager_page(scene, (struct link){.thread = scene->place.thread}, fill_rivals));
    draw_legend(bottom, scene);
}

static struct link selected(struct scene *scene)
{
    struct slice turn;
    if (view_topic(scene))
        return sheet_selected(scene);
    return turn_at_cursor(scene, &turn) && turn.thread
               ? link_to_moment(turn.thread, 0, turn.start, turn.end)
               : EVERYTHING;
}

static bool act(struct scene *scene, enum action action)
{
    if (view_topic(scene))
        return sheet_act(scene, action);
    const struct link turn = selected(scene);
    if (action == ACTION_FIT && turn.target) {
        scene_select(scene, turn.thread);
        scene_fit(scene, turn.from, turn.to);
        return true;
    }
    return scroll_act(scene_scroll(scene), action) || scene_travel(scene, action);
}

static bool find(struct scene *scene, bool forward)
{
    return view_topic(scene) ? sheet_find(scene, forward) : TIMELINE_VIEW.find(scene, forward);
}

static void click(struct scene *scene, int y, int x)
{
    scroll_click(scene_scroll(scene), y);
    if (!view_topic(scene) && x >= scene->scale.left)
        scene_set_cursor(scene, scale_time(&scene->scale, x - scene->scale.left));
}

static const enum action HINTS[] = {ACTION_DRILL, ACTION_ZOOM_IN, ACTION_PAN_LEFT,
                                    ACTION_FIT,   ACTION_SEARCH,  ACTION_FILTER_THREAD,
                                    ACTION_MARK,  ACTION_NONE};
static const char *const VARIANTS[] = {"", "cpus", "rivals", NULL};

const struct view CPUS_VIEW = {"CPUs", draw, act, selected, find, click, HINTS, VARIANTS, NULL};
