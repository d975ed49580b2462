/* The views that are a choice of tables. */
#include "ui/navigation.h"

const struct view_type THREADS_VIEW = {
    .name = "Threads",
    .variants = VARIANTS(TOPIC("threads"), TOPIC("families"), TOPIC("processes"), TOPIC("wakers"),
                         TOPIC("periods")),
};

const struct view_type OBJECTS_VIEW = {
    .name = "Objects",
    .variants = VARIANTS(TOPIC("objects"), TOPIC("object-threads"), TOPIC("thread-objects"),
                         TOPIC("kinds"), TOPIC("sites"), TOPIC("object-levels"),
                         TOPIC("wait-histogram"), TOPIC("holders"), TOPIC("source")),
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

static struct area draw_path_bar(struct view *view, struct area area)
{
    struct page bar = screen_page();
    page_add_path_bar(&bar, view->analysis, 0, 0);
    const int y = draw_page((struct area){area.top, MIN(area.height / 4, 3)}, &bar);
    page_free(&bar);
    return area_below(area, y);
}

const struct view_type PATH_VIEW = {
    .name = "Path",
    .variants = VARIANTS(TOPIC("path-parts"), TOPIC("path"), TOPIC("path-threads"),
                         TOPIC("path-objects"), TOPIC("path-transitions"), TOPIC("thread-counts")),
    .draw_above = draw_path_bar,
};

static struct area draw_object_name(struct view *view, struct area area)
{
    const char *name = trace_object_name(view->analysis->trace, view->about.object);
    draw_rule(area.top, label("Transitions of %s", name).text);
    return area_below(area, area.top + 1);
}

const struct view_type TRANSITIONS_VIEW = {
    .name = "Transitions",
    .variants = VARIANTS(TOPIC("transitions")),
    .draw_above = draw_object_name,
};
