/* The views that are a choice of tables. */
#include "explain/derive/derive.h"
#include "present/wording/words.h"
#include "ui/charts/steps.h"
#include "ui/navigation.h"

#define PATH_TITLE_CELLS 16
#define PATH_ROWS_MIN 12

const struct view_type THREADS_VIEW = {
    .name = "Threads",
    .variants = VARIANTS(TOPIC("threads"), TOPIC("families"), TOPIC("processes"), TOPIC("wakers"),
                         TOPIC("periods"), TOPIC("loops")),
};

/* A server's critical path runs through whichever thread was idle last. */
static bool path_says_nothing(const struct view *view)
{
    return view->analysis->diagnosis.lead == JOB_REQUEST;
}

static struct area warn_of_path(struct area area)
{
    return area_below(
        area, draw_paragraph(area, LINE_WARNING,
                             "A server's critical path is mostly idleness. 9 shows what held "
                             "requests up."));
}

/* The last of the Objects view's tables, and so the one before its first. */
#define WAITS_AT_WORK_VARIANT 9

static void open_objects(struct view *view)
{
    if (path_says_nothing(view) &&
        view->analysis->trace->counters[COUNTER_EVENTS] <= TABLE_PANE_QUICK_EVENTS)
        view->variant = WAITS_AT_WORK_VARIANT;
}

static struct area draw_above_objects(struct view *view, struct area area)
{
    return path_says_nothing(view) && view->variant == 0 ? warn_of_path(area) : area;
}

const struct view_type OBJECTS_VIEW = {
    .name = "Objects",
    .variants =
        VARIANTS(TOPIC("objects"), TOPIC("object-threads"), TOPIC("thread-objects"), TOPIC("kinds"),
                 TOPIC("sites"), TOPIC("object-levels"), TOPIC("wait-histogram"), TOPIC("holders"),
                 TOPIC("source"), TOPIC("waits-at-work")),
    .open = open_objects,
    .draw_above = draw_above_objects,
};

struct stalls_state {
    size_t rank; /* that the selection last followed */
};

/* The selection follows `e` while the stalls are in their own order. */
static void update_stalls(struct view *view)
{
    struct stalls_state *state = view->state;
    const size_t rank = view->nav->stall_rank;
    analysis_complete_stalls(view->analysis);
    if (rank && rank != state->rank && !view->variant && !view->table.column &&
        !view->table.reversed)
        view->scroll.selected = rank - 1;
    state->rank = rank;
}

const struct view_type STALLS_VIEW = {
    .name = "Stalls",
    .variants = VARIANTS(TOPIC("stalls"), TOPIC("percentiles"), TOPIC("spans")),
    .state_size = sizeof(struct stalls_state),
    .update = update_stalls,
};

/* The whole path in order of time, where there is room for it. */
static struct area draw_path(struct view *view, struct area area)
{
    const struct totals *totals = &view->analysis->totals;
    const struct axis axis = axis_of(PATH_TITLE_CELLS, totals->start, totals->end - totals->start);
    if (path_says_nothing(view))
        area = warn_of_path(area);
    if (area.height < PATH_ROWS_MIN)
        return area;
    struct slice *steps = steps_find(view->analysis, &axis, NULL);
    axis_draw_ruler(view->analysis, &axis, area.top);
    axis_draw_title(&axis, area.top + 1, "critical path");
    steps_draw(view->analysis, &axis, area.top + 1, NULL, steps);
    free(steps);
    return area_below(area, area.top + 2);
}

const struct view_type PATH_VIEW = {
    .name = "Path",
    .variants =
        VARIANTS(TOPIC("path-parts"), TOPIC("path"), TOPIC("path-threads"), TOPIC("path-objects"),
                 TOPIC("path-transitions"), TOPIC("thread-counts"), TOPIC("commands")),
    .draw_above = draw_path,
};

static struct area draw_object_name(struct view *view, struct area area)
{
    const char *name = words_object_name(view->analysis, view->about.object);
    draw_rule(area.top, label("Transitions of %s", name).text);
    return area_below(area, area.top + 1);
}

const struct view_type TRANSITIONS_VIEW = {
    .name = "Transitions",
    .variants = VARIANTS(TOPIC("transitions")),
    .draw_above = draw_object_name,
};
