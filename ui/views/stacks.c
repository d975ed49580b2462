/* A flame graph, hanging from its root. */
#include <string.h>

#include "base/progress.h"
#include "present/tables/flame_tree.h"
#include "present/wording/shorten.h"
#include "present/wording/words.h"
#include "ui/navigation.h"

#define STATUS_ROWS 3

struct box {
    uint32_t node;
    double left, width; /* in cells */
};

struct boxes {
    struct box *items;
    size_t count, capacity;
};

struct graph {
    struct flame flame; /* has no nodes until it is built */
    enum flame_kind kind;
    uint32_t zoomed, selected;
};

static struct graph *graph_of(const struct view *view)
{
    return view->state;
}

static void open_graph(struct view *view)
{
    view->variant = view->analysis->trace->counters[COUNTER_SAMPLES] ? FLAME_CPU : FLAME_WAITS;
}

static void forget_graph(struct view *view)
{
    flame_free(&graph_of(view)->flame);
}

/* The first variants are the kinds of graph, in order. */
static void update(struct view *view)
{
    struct graph *graph = graph_of(view);
    const enum flame_kind kind = (enum flame_kind)view->variant;
    if (kind < FLAME_KIND_COUNT && (!graph->flame.nodes.count || graph->kind != kind)) {
        forget_graph(view);
        *graph = (struct graph){.kind = kind};
        (view_is_slow(view) ? flame_estimate : flame_build)(view->analysis, kind, &graph->flame);
    }
}

static bool is_provisional(const struct view *view)
{
    return graph_of(view)->flame.is_estimate;
}

static void finish(struct view *view)
{
    struct graph *graph = graph_of(view);
    struct flame exact;
    flame_build(view->analysis, graph->kind, &exact);
    if (!progress_check(&(struct error){0})) {
        flame_free(&exact);
        return;
    }
    graph->zoomed = flame_find_like(&exact, &graph->flame, graph->zoomed);
    graph->selected = flame_find_like(&exact, &graph->flame, graph->selected);
    forget_graph(view);
    graph->flame = exact;
}

static int cell_of(double position)
{
    return (int)(position + 0.5);
}

/* Row by row and left to right: the zoomed frame's callers, then all that is wide enough to see. */
static void lay_out(const struct graph *graph, struct boxes *boxes)
{
    const struct flame_node *nodes = graph->flame.nodes.items;
    const uint32_t depth = nodes[graph->zoomed].depth;
    VEC_RESERVE(boxes, depth + 1);
    boxes->count = depth + 1;
    for (uint32_t node = graph->zoomed, row = depth + 1; row-- > 0; node = nodes[node].parent)
        boxes->items[row] = (struct box){node, 0, COLS};
    for (size_t i = depth; i < boxes->count; i++) {
        const struct box parent = boxes->items[i];
        double left = parent.left;
        for (uint32_t child = nodes[parent.node].child; child; child = nodes[child].sibling) {
            const double width = parent.width * (double)nodes[child].weight /
                                 (double)MAX(nodes[parent.node].weight, 1);
            if (cell_of(left + width) > cell_of(left))
                VEC_PUSH(boxes, (struct box){child, left, width});
            left += width;
        }
    }
}

static bool matches(const struct view *view, uint32_t node)
{
    const struct flame *flame = &graph_of(view)->flame;
    return *view->query->text &&
           strcasestr(names_text(&flame->names, flame->nodes.items[node].name), view->query->text);
}

/* The program's own code has the colour of what the graph shows. */
static enum role role_of(enum flame_kind kind, enum flame_part part)
{
    static const enum role OWN[FLAME_KIND_COUNT] = {
        [FLAME_CPU] = ROLE_RUNNING, [FLAME_WAITS] = ROLE_WAIT, [FLAME_PATH] = ROLE_ON_PATH};
    static const enum role ROLES[] = {[PART_THREADS] = ROLE_PLAIN,
                                      [PART_LIBRARY] = ROLE_OTHERS,
                                      [PART_KERNEL] = ROLE_KERNEL_CODE,
                                      [PART_WAIT] = ROLE_WAIT};
    return part == PART_OWN ? OWN[kind] : ROLES[part];
}

static void draw_box(const struct view *view, const struct box *box, int y)
{
    const struct flame *flame = &graph_of(view)->flame;
    const struct flame_node *node = &flame->nodes.items[box->node];
    const int x = cell_of(box->left);
    const int cells = cell_of(box->left + box->width) - x;
    const bool chosen = box->node == graph_of(view)->selected;
    const attr_t style = chosen ? theme_style(ROLE_SELECTED) | A_BOLD
                         : matches(view, box->node)
                             ? theme_style(ROLE_SELECTED) | A_UNDERLINE
                             : theme_style(role_of(graph_of(view)->kind, node->part)) | A_REVERSE;
    mvhline(y, x, ' ' | style, MAX(cells - 1, 1));
    if (cells > 2)
        draw_within(
            y, x, cells - 1, style,
            label("%s%s", chosen ? theme_glyph(ROLE_POINTER) : "",
                  shorten_name(names_text(&flame->names, node->name), cells - 1 - chosen).text)
                .text);
}

/* Counting a frame once, however often it recurs. */
static nanos weight_found(const struct view *view)
{
    const struct flame *flame = &graph_of(view)->flame;
    bool *inside = mem_alloc(flame->nodes.count, sizeof *inside);
    nanos weight = 0;
    for (uint32_t node = 1; node < flame->nodes.count; node++) {
        inside[node] = inside[flame->nodes.items[node].parent] || matches(view, node);
        weight += inside[node] ? flame->nodes.items[node].own_weight : 0;
    }
    free(inside);
    return weight;
}

static void draw_status(const struct view *view, int y)
{
    const struct graph *graph = graph_of(view);
    const struct flame_node *node = &graph->flame.nodes.items[graph->selected];
    const struct trace *trace = view->analysis->trace;
    const nanos all = graph->flame.nodes.items->weight;
    const struct label found = *view->query->text
                                   ? label("; '%s' is in %s", view->query->text,
                                           label_percent(weight_found(view), all).text)
                                   : (struct label){0};
    const struct label amount = graph->flame.in_time ? nanos_span(node->weight)
                                                     : label_count((uint64_t)node->count, "sample");
    draw_rule(y, label("%s, %s of all, %s in itself%s", amount.text,
                       label_percent(node->weight, all).text,
                       label_percent(node->own_weight, all).text, found.text)
                     .text);
    const bool is_frame = node->part != PART_THREADS && node->part != PART_WAIT;
    draw_text(y + 1, 1, ROLE_STRONG,
              is_frame ? stacks_describe(&trace->stacks, &trace->names, node->link.stack).text
                       : names_text(&graph->flame.names, node->name));
    static const char *const PARTS[] = {[PART_THREADS] = "threads",
                                        [PART_OWN] = "the program's own code",
                                        [PART_LIBRARY] = "a runtime library, or unnamed",
                                        [PART_KERNEL] = "the kernel",
                                        [PART_WAIT] = "not running"};
    draw_text(y + 2, 1, ROLE_FAINT, PARTS[node->part]);
}

static void draw(struct view *view, struct area area)
{
    const struct graph *graph = graph_of(view);
    if (graph->flame.is_estimate) {
        draw_text(area.top + --area.height, 1, ROLE_WARNING,
                  "This is an estimate from parts of the trace. The exact graph follows.");
        if (!graph->flame.nodes.items->weight)
            return;
    }
    if (!graph->flame.nodes.items->weight) {
        draw_text(area.top, 1, ROLE_FAINT,
                  graph->kind == FLAME_CPU ? NO_SAMPLES : "Nothing is in this range.");
        return;
    }
    struct scroll *scroll = &view->scroll;
    struct boxes boxes = {0};
    lay_out(graph, &boxes);
    scroll->selected = graph->flame.nodes.items[graph->selected].depth;
    scroll->y = area.top;
    scroll_fit(scroll, graph->flame.nodes.items[VEC_LAST(&boxes)->node].depth + 1,
               area.height - STATUS_ROWS);
    VEC_EACH (box, &boxes) {
        const size_t depth = graph->flame.nodes.items[box->node].depth;
        if (depth >= scroll->top && depth < scroll_end(scroll))
            draw_box(view, box, area.top + (int)(depth - scroll->top));
    }
    VEC_FREE(&boxes);
    draw_status(view, area.top + area.height - STATUS_ROWS);
}

static void move_sideways(struct graph *graph, bool right)
{
    struct boxes boxes = {0};
    lay_out(graph, &boxes);
    for (size_t i = 0; i < boxes.count; i++) {
        const size_t next = i + (right ? 1 : SIZE_MAX);
        if (boxes.items[i].node == graph->selected && next < boxes.count &&
            graph->flame.nodes.items[boxes.items[next].node].depth ==
                graph->flame.nodes.items[graph->selected].depth) {
            graph->selected = boxes.items[next].node;
            break;
        }
    }
    VEC_FREE(&boxes);
}

static bool act(struct view *view, enum action action)
{
    struct graph *graph = graph_of(view);
    const struct flame_node *nodes = graph->flame.nodes.items;
    if (action == ACTION_DOWN || action == ACTION_LAST)
        do
            graph->selected =
                nodes[graph->selected].child ? nodes[graph->selected].child : graph->selected;
        while (action == ACTION_LAST && nodes[graph->selected].child);
    else if (action == ACTION_UP || action == ACTION_FIRST)
        graph->selected = action == ACTION_UP ? nodes[graph->selected].parent : 0;
    else if (action == ACTION_LEFT || action == ACTION_RIGHT)
        move_sideways(graph, action == ACTION_RIGHT);
    else if (action == ACTION_ZOOM_IN || action == ACTION_FIT)
        graph->zoomed = graph->selected;
    else if (action == ACTION_ZOOM_OUT || action == ACTION_FIT_ALL)
        graph->zoomed = action == ACTION_ZOOM_OUT ? nodes[graph->zoomed].parent : 0;
    else
        return false;
    /* Callers of the zoomed frame are drawn, but not their other callees. */
    if (action == ACTION_DOWN && nodes[graph->selected].depth <= nodes[graph->zoomed].depth)
        graph->zoomed =
            graph->selected == graph->zoomed ? graph->zoomed : nodes[graph->selected].parent;
    return true;
}

static struct link selected(struct view *view)
{
    const struct graph *graph = graph_of(view);
    struct link link = graph->flame.nodes.items[graph->selected].link;
    link.target = link.stack ? TO_SOURCE : link.target;
    return link;
}

/* Heaviest first, zooming as far as it takes to see it. */
static bool find(struct view *view, bool forward)
{
    struct graph *graph = graph_of(view);
    const struct flame_node *nodes = graph->flame.nodes.items;
    const double sign = forward ? 1 : -1;
    const double here =
        sign * ((double)nodes[graph->selected].weight + 1 / (graph->selected + 2.0));
    uint32_t best = 0;
    double best_rank = 0;
    for (uint32_t node = 1; node < graph->flame.nodes.count; node++) {
        double rank = sign * ((double)nodes[node].weight + 1 / (node + 2.0));
        rank -=
            rank >= here && matches(view, graph->selected) ? 4.0 * (double)nodes->weight + 4 : 0;
        if (matches(view, node) && (!best || rank > best_rank)) {
            best = node;
            best_rank = rank;
        }
    }
    for (graph->zoomed = graph->selected = best;
         graph->zoomed && nodes[nodes[graph->zoomed].parent].weight / 16 < nodes[best].weight;)
        graph->zoomed = nodes[graph->zoomed].parent;
    return best;
}

static void click(struct view *view, int y, int x)
{
    if (!scroll_click(&view->scroll, y))
        return;
    struct graph *graph = graph_of(view);
    struct boxes boxes = {0};
    lay_out(graph, &boxes);
    VEC_EACH (box, &boxes)
        if (graph->flame.nodes.items[box->node].depth == view->scroll.selected &&
            x >= cell_of(box->left) && x < cell_of(box->left + box->width))
            graph->selected = box->node;
    VEC_FREE(&boxes);
}

const struct view_type STACKS_VIEW = {
    .name = "Stacks",
    .variants = VARIANTS(DRAWN("CPU samples"), DRAWN("waits"), DRAWN("critical path"),
                         TOPIC("functions"), TOPIC("overhead")),
    .hints = HINTS(ACTION_DOWN, ACTION_LEFT, ACTION_ZOOM_IN, ACTION_DRILL, ACTION_SEARCH,
                   ACTION_FILTER_THREAD),
    .state_size = sizeof(struct graph),
    .open = open_graph,
    .refresh = forget_graph,
    .update = update,
    .is_provisional = is_provisional,
    .finish = finish,
    .draw = draw,
    .act = act,
    .selected = selected,
    .find = find,
    .click = click,
};
