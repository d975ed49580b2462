/* A flame graph, hanging from its root. */
#include <string.h>

#include "analysis/wording/words.h"
#include "ui/view.h"

#define STATUS_ROWS 3

struct box {
    uint32_t node;
    double left, width; /* in cells */
};

struct boxes {
    struct box *items;
    size_t count, capacity;
};

static bool is_graph(const struct scene *scene)
{
    return scene->variants[VIEW_STACKS] < FLAME_KIND_COUNT;
}

static struct kept_flame *flame_of(struct scene *scene)
{
    struct kept_flame *kept = &scene->flame;
    const enum flame_kind kind = (enum flame_kind)scene->variants[VIEW_STACKS];
    if (!kept->flame.nodes.count || kept->kind != kind) {
        flame_free(&kept->flame);
        *kept = (struct kept_flame){.kind = kind};
        flame_build(scene->analysis, kind, &kept->flame);
    }
    return kept;
}

static int cell_of(double position)
{
    return (int)(position + 0.5);
}

/* Row by row and left to right: the zoomed frame's callers, then all that is wide enough to see. */
static void lay_out(const struct kept_flame *kept, struct boxes *boxes)
{
    const struct flame_node *nodes = kept->flame.nodes.items;
    const uint32_t depth = nodes[kept->zoomed].depth;
    VEC_RESERVE(boxes, depth + 1);
    boxes->count = depth + 1;
    for (uint32_t node = kept->zoomed, row = depth + 1; row-- > 0; node = nodes[node].parent)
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

static bool matches(const struct scene *scene, uint32_t node)
{
    const struct flame *flame = &scene->flame.flame;
    return *scene->query.text &&
           strcasestr(names_text(&flame->names, flame->nodes.items[node].name), scene->query.text);
}

static void draw_box(const struct scene *scene, const struct box *box, int y)
{
    static const enum role ROLES[] = {[PART_THREADS] = ROLE_OTHERS,
                                      [PART_OWN] = ROLE_RUNNING,
                                      [PART_LIBRARY] = ROLE_PREEMPTED,
                                      [PART_KERNEL] = ROLE_ON_PATH,
                                      [PART_WAIT] = ROLE_WAIT};
    const struct flame *flame = &scene->flame.flame;
    const struct flame_node *node = &flame->nodes.items[box->node];
    const int x = cell_of(box->left);
    const int cells = cell_of(box->left + box->width) - x;
    const bool chosen = box->node == scene->flame.selected;
    const attr_t style = chosen ? theme_style(ROLE_SELECTED) | A_BOLD
                         : matches(scene, box->node)
                             ? theme_style(ROLE_UNKNOWN) | A_REVERSE | A_UNDERLINE
                             : theme_style(ROLES[node->part]) | A_REVERSE;
    attrset(style);
    mvhline(y, x, ' ' | style, MAX(cells - 1, 1));
    if (cells > 2)
        draw_within(y, x, cells - 1, style,
                    label("%s%s", chosen ? theme_glyph(ROLE_POINTER) : "",
                          names_text(&flame->names, node->name))
                        .text);
}

/* Counting a frame once, however often it recurs. */
static nanos weight_found(const struct scene *scene)
{
    const struct flame *flame = &scene->flame.flame;
    bool *inside = mem_alloc(flame->nodes.count, sizeof *inside);
    nanos weight = 0;
    for (uint32_t node = 1; node < flame->nodes.count; node++) {
        inside[node] = inside[flame->nodes.items[node].parent] || matches(scene, node);
        weight += inside[node] ? flame->nodes.items[node].own_weight : 0;
    }
    free(inside);
    return weight;
}

static void draw_status(const struct scene *scene, int y)
{
    const struct kept_flame *kept = &scene->flame;
    const struct flame_node *node = &kept->flame.nodes.items[kept->selected];
    const struct trace *trace = scene->analysis->trace;
    const nanos all = kept->flame.nodes.items->weight;
    const struct label found = *scene->query.text
                                   ? label("; '%s' is in %s", scene->query.text,
                                           label_percent(weight_found(scene), all).text)
                                   : (struct label){0};
    const struct label amount = kept->flame.in_time ? nanos_span(node->weight)
                                                    : label_count((uint64_t)node->count, "sample");
    draw_rule(y, label("%s, %s of all, %s in itself%s", amount.text,
                       label_percent(node->weight, all).text,
                       label_percent(node->own_weight, all).text, found.text)
                     .text);
    const bool is_frame = node->part != PART_THREADS && node->part != PART_WAIT;
    draw_text(y + 1, 1, ROLE_STRONG,
              is_frame ? stacks_describe(&trace->stacks, &trace->names, node->link.stack).text
                       : names_text(&kept->flame.names, node->name));
    static const char *const PARTS[] = {[PART_THREADS] = "threads",
                                        [PART_OWN] = "the program's own code",
                                        [PART_LIBRARY] = "a runtime library, or unnamed",
                                        [PART_KERNEL] = "the kernel",
                                        [PART_WAIT] = "not running"};
    draw_text(y + 2, 1, ROLE_FAINT, PARTS[node->part]);
}

static void draw(struct scene *scene, struct area area)
{
    area = view_draw_variants(scene, area, "");
    if (!is_graph(scene)) {
        sheet_draw(scene, area);
        return;
    }
    const struct kept_flame *kept = flame_of(scene);
    if (!kept->flame.nodes.items->weight) {
        draw_text(area.top, 1, ROLE_FAINT,
                  kept->kind == FLAME_CPU ? NO_SAMPLES : "Nothing is in this range.");
        return;
    }
    struct scroll *scroll = scene_scroll(scene);
    struct boxes boxes = {0};
    lay_out(kept, &boxes);
    scroll->selected = kept->flame.nodes.items[kept->selected].depth;
    scroll->y = area.top;
    scroll_fit(scroll, kept->flame.nodes.items[VEC_LAST(&boxes)->node].depth + 1,
               area.height - STATUS_ROWS);
    VEC_EACH (box, &boxes) {
        const size_t depth = kept->flame.nodes.items[box->node].depth;
        if (depth >= scroll->top && depth < scroll_end(scroll))
            draw_box(scene, box, area.top + (int)(depth - scroll->top));
    }
    VEC_FREE(&boxes);
    draw_status(scene, area.top + area.height - STATUS_ROWS);
}

static void move_sideways(struct kept_flame *kept, bool right)
{
    struct boxes boxes = {0};
    lay_out(kept, &boxes);
    for (size_t i = 0; i < boxes.count; i++) {
        const size_t next = i + (right ? 1 : SIZE_MAX);
        if (boxes.items[i].node == kept->selected && next < boxes.count &&
            kept->flame.nodes.items[boxes.items[next].node].depth ==
                kept->flame.nodes.items[kept->selected].depth) {
            kept->selected = boxes.items[next].node;
            break;
        }
    }
    VEC_FREE(&boxes);
}

static bool act(struct scene *scene, enum action action)
{
    if (!is_graph(scene))
        return sheet_act(scene, action);
    struct kept_flame *kept = flame_of(scene);
    const struct flame_node *nodes = kept->flame.nodes.items;
    if (action == ACTION_DOWN || action == ACTION_LAST)
        do
            kept->selected =
                nodes[kept->selected].child ? nodes[kept->selected].child : kept->selected;
        while (action == ACTION_LAST && nodes[kept->selected].child);
    else if (action == ACTION_UP || action == ACTION_FIRST)
        kept->selected = action == ACTION_UP ? nodes[kept->selected].parent : 0;
    else if (action == ACTION_LEFT || action == ACTION_RIGHT)
        move_sideways(kept, action == ACTION_RIGHT);
    else if (action == ACTION_ZOOM_IN || action == ACTION_FIT)
        kept->zoomed = kept->selected;
    else if (action == ACTION_ZOOM_OUT || action == ACTION_FIT_ALL)
        kept->zoomed = action == ACTION_ZOOM_OUT ? nodes[kept->zoomed].parent : 0;
    else
        return false;
    /* Callers of the zoomed frame are drawn, but not their other callees. */
    if (action == ACTION_DOWN && nodes[kept->selected].depth <= nodes[kept->zoomed].depth)
        kept->zoomed = kept->selected == kept->zoomed ? kept->zoomed : nodes[kept->selected].parent;
    return true;
}

static struct link selected(struct scene *scene)
{
    if (!is_graph(scene))
        return sheet_selected(scene);
    const struct kept_flame *kept = flame_of(scene);
    struct link link = kept->flame.nodes.items[kept->selected].link;
    link.target = link.stack ? TO_SOURCE : link.target;
    return link;
}

/* Heaviest first, zooming as far as it takes to see it. */
static bool find(struct scene *scene, bool forward)
{
    if (!is_graph(scene))
        return sheet_find(scene, forward);
    struct kept_flame *kept = flame_of(scene);
    const struct flame_node *nodes = kept->flame.nodes.items;
    const double sign = forward ? 1 : -1;
    const double here = sign * ((double)nodes[kept->selected].weight + 1 / (kept->selected + 2.0));
    uint32_t best = 0;
    double best_rank = 0;
    for (uint32_t node = 1; node < kept->flame.nodes.count; node++) {
        double rank = sign * ((double)nodes[node].weight + 1 / (node + 2.0));
        rank -=
            rank >= here && matches(scene, kept->selected) ? 4.0 * (double)nodes->weight + 4 : 0;
        if (matches(scene, node) && (!best || rank > best_rank)) {
            best = node;
            best_rank = rank;
        }
    }
    for (kept->zoomed = kept->selected = best;
         kept->zoomed && nodes[nodes[kept->zoomed].parent].weight / 16 < nodes[best].weight;)
        kept->zoomed = nodes[kept->zoomed].parent;
    return best;
}

static void click(struct scene *scene, int y, int x)
{
    if (!scroll_click(scene_scroll(scene), y) || !is_graph(scene))
        return;
    struct kept_flame *kept = flame_of(scene);
    struct boxes boxes = {0};
    lay_out(kept, &boxes);
    VEC_EACH (box, &boxes)
        if (kept->flame.nodes.items[box->node].depth == scene_scroll(scene)->selected &&
            x >= cell_of(box->left) && x < cell_of(box->left + box->width))
            kept->selected = box->node;
    VEC_FREE(&boxes);
}

static const enum action HINTS[] = {ACTION_DOWN,  ACTION_LEFT,   ACTION_ZOOM_IN,
                                    ACTION_DRILL, ACTION_SEARCH, ACTION_FILTER_THREAD,
                                    ACTION_NONE};
static const char *const VARIANTS[] = {"stacks", "wait-stacks", "path-stacks", "functions", NULL};

const struct view STACKS_VIEW = {"Stacks", draw, act, selected, find, click, HINTS, VARIANTS, NULL};
