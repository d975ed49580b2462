/* The list of views, and those that are only a choice of tables or a page. */
#include "analysis/wording/warnings.h"
#include "base/text.h"
#include "ui/view.h"

const struct view *const VIEWS[VIEW_COUNT] = {
    &SUMMARY_VIEW, &TIMELINE_VIEW, &THREADS_VIEW,     &OBJECTS_VIEW, &STALLS_VIEW, &PATH_VIEW,
    &CPUS_VIEW,    &STACKS_VIEW,   &TRANSITIONS_VIEW, &DETAILS_VIEW, &SOURCE_VIEW, &HELP_VIEW};

const struct topic *view_topic(const struct scene *scene)
{
    const char *const *variants = VIEWS[scene->place.view]->variants;
    return variants ? topic_named(variants[scene->variants[scene->place.view]]) : NULL;
}

struct area view_draw_variants(const struct scene *scene, struct area area, const char *untabled)
{
    const char *const *variants = VIEWS[scene->place.view]->variants;
    const size_t chosen = scene->variants[scene->place.view];
    int needed = 6;
    size_t first = chosen + 1;
    /* Where room is short, the first ones make way for the chosen. */
    while (first > 0 &&
           (needed += 2 + text_width(*variants[first - 1] ? topic_named(variants[first - 1])->title
                                                          : untabled)) < COLS + 3)
        first--;
    int x = draw_text(area.top, 1, ROLE_KEY, "v ");
    for (size_t i = MIN(first, chosen); variants[i]; i++) {
        const char *title = *variants[i] ? topic_named(variants[i])->title : untabled;
        x = draw_text(area.top, x, i == chosen ? ROLE_STRONG : ROLE_FAINT,
                      label(i == chosen ? "[%s]" : " %s ", title).text);
    }
    return (struct area){area.top + 1, area.height - 1};
}

#define SHEET_VIEW(name, drawing, ...)                                                             \
    {                                                                                              \
        name, drawing, sheet_act, sheet_selected, sheet_find, NULL, SHEET_HINTS,                   \
            (const char *const[]){__VA_ARGS__, NULL}, NULL                                         \
    }

static void draw_tables(struct scene *scene, struct area area)
{
    sheet_draw(scene, view_draw_variants(scene, area, ""));
}

static void draw_path(struct scene *scene, struct area area)
{
    struct page bar = view_page();
    area = view_draw_variants(scene, area, "");
    page_add_path_bar(&bar, scene->analysis, 0, 0);
    const int y = draw_page((struct area){area.top, MIN(area.height / 4, 3)}, &bar);
    page_free(&bar);
    sheet_draw(scene, (struct area){y, area.top + area.height - y});
}

static void draw_transitions(struct scene *scene, struct area area)
{
    draw_rule(area.top, label("Transitions of %s",
                              trace_object_name(scene->analysis->trace, scene->place.about.object))
                            .text);
    sheet_draw(scene, (struct area){area.top + 1, area.height - 1});
}

const struct view THREADS_VIEW =
    SHEET_VIEW("Threads", draw_tables, "threads", "families", "processes", "wakers", "periods");
const struct view OBJECTS_VIEW =
    SHEET_VIEW("Objects", draw_tables, "objects", "object-threads", "thread-objects", "kinds",
               "sites", "object-levels", "wait-histogram", "holders", "source");
const struct view STALLS_VIEW = SHEET_VIEW("Stalls", draw_tables, "stalls", "percentiles", "spans");
const struct view PATH_VIEW = SHEET_VIEW("Path", draw_path, "path-parts", "path", "path-threads",
                                         "path-objects", "path-transitions", "thread-counts");
const struct view TRANSITIONS_VIEW = SHEET_VIEW("Transitions", draw_transitions, "transitions");

static void fill_summary(struct page *page, const struct scene *scene)
{
    struct warnings warnings;
    warnings_gather(scene->analysis, &warnings);
    VEC_EACH (warning, &warnings) {
        struct buffer line = {0};
        buffer_printf(&line, "Warning: %s.", warning->text);
        page_add_text(page, LINE_WARNING, 0, buffer_text(&line));
        VEC_FREE(&line);
    }
    warnings_free(&warnings);
    page_add_summary(page, scene->analysis);
}

static const enum action SUMMARY_HINTS[] = {
    ACTION_NEXT_STALL,    ACTION_DRILL,       ACTION_PAGE_DOWN, ACTION_NEXT_VIEW,
    ACTION_FILTER_THREAD, ACTION_FILTER_LOCK, ACTION_NONE};
static const enum action DETAILS_HINTS[] = {ACTION_DRILL,  ACTION_BACK, ACTION_PAGE_DOWN,
                                            ACTION_SOURCE, ACTION_COPY, ACTION_NONE};

const struct view SUMMARY_VIEW = {"Summary",           pager_draw, pager_act,
                                  pager_selected,      pager_find, .hints = SUMMARY_HINTS,
                                  .fill = fill_summary};
const struct view DETAILS_VIEW = {"Details",
                                  pager_draw,
                                  pager_act,
                                  pager_selected,
                                  pager_find,
                                  .hints = DETAILS_HINTS,
                                  .fill = pager_fill_details};
