/* The Requests view. Its overview has the services, a heat map of latency, the causes of slow
 * requests beside those of typical ones, and the slowest requests of the time that is in sight. */
#include "explain/derive/derive.h"
#include "present/pages/pictures.h"
#include "present/wording/words.h"
#include "ui/marks.h"

#define SCALE_CELLS 15
#define HEAT_ROWS_MIN 3
#define HEAT_ROWS_MAX 12
/* The map of services, the heat map and the causes get these fractions of the rows. */
#define MAP_FRACTION 5
#define HEAT_FRACTION 4
#define CAUSES_FRACTION 8

/* The tables of the overview, which belong to no variant. */
static const struct topic SLOWEST = {.make = table_of_slowest};

struct overview {
    struct latency_grid grid; /* has no items until it is made */
    struct table_pane slowest;
    struct link slowest_about;
    struct table map, causes; /* these have no type until they are made */
};

static struct overview *overview_of(const struct view *view)
{
    return view->state;
}

static const char *name_for(const struct analysis *analysis)
{
    static const char *const NAMES[JOB_KIND_COUNT] = {
        [JOB_REQUEST] = "Requests", [JOB_SPAN] = "Spans", [JOB_CYCLE] = "Cycles"};
    return NAMES[latencies_kind(analysis)];
}

static void forget(struct view *view)
{
    struct overview *overview = overview_of(view);
    latency_grid_free(&overview->grid);
    table_pane_forget(&overview->slowest);
    table_free(&overview->causes);
    table_free(&overview->map);
}

static void update(struct view *view)
{
    struct overview *overview = overview_of(view);
    const struct location *at = &view->nav->at;
    const struct link in_sight = {
        .from = at->from, .to = at->from + at->length, .service = view->about.service};
    analysis_complete(view->analysis);
    if (view_shows_table(view))
        return;
    if (!link_equals(in_sight, overview->slowest_about))
        table_pane_forget(&overview->slowest);
    overview->slowest_about = in_sight;
    table_pane_load(&overview->slowest, view->analysis, &SLOWEST, in_sight, &view->scroll);
    view_follow_selection(view, &overview->slowest);
    if (!overview->map.type && view->analysis->diagnosis.services.count > 1)
        overview->map = table_of_service_map(view->analysis, EVERYTHING);
    if (!overview->causes.type)
        overview->causes = table_of_slow_causes(view->analysis, view->about);
}

/* These return the row after what they drew. */

static int draw_services(const struct view *view, struct area area)
{
    struct page page = screen_page();
    struct table map = overview_of(view)->map;
    map.owned = NULL; /* the page would free it */
    const size_t map_rows = (size_t)area.height / MAP_FRACTION;
    if (!view->about.service && map.count && map_rows > 1)
        page_add_table(&page, map, map.count > map_rows ? map_rows - 1 : map_rows, 0);
    else
        page_add_services(&page, view->analysis, view->about.service, 1, REQUESTS_IN_ALL);
    const int y = draw_page(area, &page);
    page_free(&page);
    return y;
}

static int draw_heat_map(const struct view *view, struct area area, int rows)
{
    struct latency_grid *grid = &overview_of(view)->grid;
    struct page page = screen_page();
    latency_grid_fit(grid, view->analysis, view->about.service, axis_columns(&view->axis));
    axis_draw_ruler(view->analysis, &view->axis, area.top);
    if (!grid->all.lengths.count)
        return area.top + 1;
    /* Lines of a page begin in column 1. */
    pictures_add_heat_map(&page, grid, view->axis.left - 1, rows);
    const int map_rows = (int)page.lines.count;
    pictures_add_heat_key(&page, grid, rows, JOB_KIND_PLURALS[latencies_kind(view->analysis)]);
    const int y = draw_page(area_below(area, area.top + 1), &page);
    page_free(&page);
    marks_draw(view, (struct area){area.top, MIN(1 + map_rows, area.height)});
    return y;
}

static int draw_causes(const struct view *view, struct area area, int rows)
{
    struct table causes = overview_of(view)->causes;
    struct page page = screen_page();
    if (!causes.count || rows < 1)
        return area.top;
    causes.owned = NULL; /* the page would free it */
    causes.count = MIN(causes.count, (size_t)rows);
    page_add_table(&page, causes, causes.count, 0);
    draw_rule(area.top, "Where the time goes in a slow one, and in a typical one");
    const int y = draw_page(area_below(area, area.top + 1), &page);
    page_free(&page);
    return y;
}

static void draw_slowest(struct view *view, struct area area)
{
    const struct table_pane *slowest = &overview_of(view)->slowest;
    const struct totals *totals = &view->analysis->totals;
    const bool zoomed = view->nav->at.length < totals->end - totals->start;
    scroll_fit(&view->scroll, slowest->table.count, area.height - 2);
    view->scroll.y = area.top + 2;
    draw_rule(area.top, zoomed ? "The slowest in sight" : "The slowest");
    if (!slowest->table.count)
        draw_paragraph(area_below(area, area.top + 1), LINE_NOTE, slowest->table.type->when_empty);
    else if (area.height > 2)
        table_pane_draw_rows(slowest, &view->scroll);
}

static void draw(struct view *view, struct area area)
{
    const struct location *at = &view->nav->at;
    view->axis = axis_between(SCALE_CELLS, HEAT_MAP_TOTALS_CELLS + 1, at->from, at->length);
    area = area_below(area, draw_services(view, area));
    const int heat_rows = CLAMP((area.height + 2) / HEAT_FRACTION, HEAT_ROWS_MIN, HEAT_ROWS_MAX);
    const int cause_rows = area.height / CAUSES_FRACTION;
    area = area_below(area, draw_heat_map(view, area, heat_rows));
    area = area_below(area, draw_causes(view, area, cause_rows));
    draw_slowest(view, area);
}

static struct link selected(struct view *view)
{
    return table_pane_selected(&overview_of(view)->slowest, &view->scroll);
}

/* Goes through the services one by one, and then back to all of them. */
static void next_service(struct view *view)
{
    const struct diagnosis *diagnosis = &view->analysis->diagnosis;
    size_t next = 0;
    for (size_t i = 0; i < diagnosis->services.count; i++)
        next = diagnosis->services.items[i].service == view->about.service ? i + 1 : next;
    view->about.service =
        next < diagnosis->services.count ? diagnosis->services.items[next].service : 0;
    view->nav->message = label(
        "Showing %s.",
        view->about.service ? words_endpoint(view->analysis, view->about.service) : "all services");
    view_refresh(view);
}

/* The cursor follows the selection, which shows where on the map that request is. */
static bool act(struct view *view, enum action action)
{
    const struct link job = selected(view);
    if (action == ACTION_NEXT_SERVICE)
        next_service(view);
    else if (action == ACTION_FIT && job.to)
        navigation_fit(view->nav, job.from, job.to);
    else if (!table_pane_act(&overview_of(view)->slowest, &view->scroll, action))
        return navigation_travel(view->nav, action);
    else if (selected(view).to)
        navigation_set_cursor(view->nav, MAX(selected(view).from, view->nav->at.from));
    return true;
}

static bool find(struct view *view, bool forward)
{
    return table_pane_find(&overview_of(view)->slowest, &view->scroll, view->query->text, forward);
}

static void click(struct view *view, int y, int x)
{
    if (!scroll_click(&view->scroll, y))
        navigation_click(view->nav, x);
}

const struct view_type REQUESTS_VIEW = {
    .name = "Requests",
    .name_for = name_for,
    .is_worth_offering = latencies_matter,
    .variants = VARIANTS(DRAWN("overview"), TOPIC("services"), TOPIC("latency"),
                         TOPIC("latency-histogram"), TOPIC("slow-causes"), TOPIC("slowest"),
                         TOPIC("handlers"), TOPIC("peers"), TOPIC("map")),
    .hints = HINTS(ACTION_DRILL, ACTION_WATERFALL, ACTION_DOWN, ACTION_ZOOM_IN, ACTION_NEXT_SERVICE,
                   ACTION_INSPECT, ACTION_MARK, ACTION_PAN_LEFT, ACTION_CLOCK),
    .state_size = sizeof(struct overview),
    .refresh = forget,
    .update = update,
    .draw = draw,
    .act = act,
    .selected = selected,
    .find = find,
    .click = click,
    .has_axis = true,
};
