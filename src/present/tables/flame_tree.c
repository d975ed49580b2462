#include "present/tables/flame_tree.h"

#include <string.h>

#include "base/invariant.h"
#include "base/progress.h"
#include "model/runtimes/kernel.h"
#include "present/wording/words.h"

/* What a frame is shown as. */
struct frame_look {
    name_id name; /* 0 until it is first needed */
    enum flame_part part;
    bool is_wait_primitive;
};

struct builder {
    struct flame *flame;
    struct map by_name;
    struct frame_look *looks; /* by stack id */
    const struct sum *sum;
    uint32_t at;
};

static void weigh(struct flame_node *node, const struct sum *sum, stack_id stack)
{
    node->weight = MIN(node->weight + sum->time, NANOS_MAX);
    node->count += sum->count;
    if (sum->time > node->heaviest) {
        node->heaviest = sum->time;
        node->link = sum->link;
        node->link.stack = stack;
    }
}

static void descend(struct builder *builder, name_id name, enum flame_part part, stack_id stack)
{
    struct flame *flame = builder->flame;
    uint32_t node = map_get(&builder->by_name, builder->at, name);
    if (!node) {
        node = (uint32_t)flame->nodes.count;
        VEC_PUSH(&flame->nodes,
                 (struct flame_node){.parent = builder->at,
                                     .depth = flame->nodes.items[builder->at].depth + 1,
                                     .name = name,
                                     .part = part});
        map_put(&builder->by_name, builder->at, name, node);
    }
    INVARIANT(flame->nodes.items[node].depth <= STACK_MAX_DEPTH + 2);
    weigh(&flame->nodes.items[node], builder->sum, stack);
    builder->at = node;
}

static enum flame_part part_of(const struct trace *trace, stack_id stack)
{
    if (stacks_frame(&trace->stacks, stack)->in_kernel)
        return PART_KERNEL;
    return stacks_is_own(&trace->stacks, &trace->names, stack) ? PART_OWN : PART_LIBRARY;
}

static const struct frame_look *look_of(struct builder *builder, const struct trace *trace,
                                        stack_id stack)
{
    const struct frame *frame = stacks_frame(&trace->stacks, stack);
    struct frame_look *look = &builder->looks[stack];
    if (look->name)
        return look;
    look->name = names_intern(&builder->flame->names,
                              stacks_function(&trace->stacks, &trace->names, stack).text);
    look->part = part_of(trace, stack);
    look->is_wait_primitive =
        frame->in_kernel && kernel_is_wait_primitive(names_text(&trace->names, frame->function));
    return look;
}

static void add_stack(struct builder *builder, const struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    const struct link *link = &builder->sum->link;
    stack_id ids[STACK_MAX_DEPTH];
    size_t depth = 0;
    for (stack_id id = link->stack; id && depth < STACK_MAX_DEPTH;
         id = stacks_frame(&trace->stacks, id)->caller)
        ids[depth++] = id;
    builder->at = 0;
    weigh(builder->flame->nodes.items, builder->sum, 0);
    struct names *names = &builder->flame->names;
    descend(builder, names_intern(names, words_family(analysis, link->thread).text), PART_THREADS,
            0);
    while (depth--) {
        const struct frame_look *look = look_of(builder, trace, ids[depth]);
        /* A stack that was read from /proc lacks these, and would not merge with its like. */
        if (!look->is_wait_primitive || link->behaviour != BEHAVIOUR_BLOCKING)
            descend(builder, look->name, look->part, ids[depth]);
    }
    if (link->behaviour != BEHAVIOUR_CRUISE) {
        const struct label leaf = label("[%s]", link->behaviour == BEHAVIOUR_BLOCKING
                                                    ? words_object_name(analysis, link->object)
                                                    : BEHAVIOUR_NAMES[link->behaviour]);
        descend(builder, names_intern(names, leaf.text), PART_WAIT, link->stack);
    }
    builder->flame->nodes.items[builder->at].own_weight += builder->sum->time;
}

static int lightest_first(const void *left, const void *right, void *nodes)
{
    const uint32_t a = *(const uint32_t *)left;
    const uint32_t b = *(const uint32_t *)right;
    const struct flame_node *all = nodes;
    return all[a].weight != all[b].weight ? COMPARE(all[a].weight, all[b].weight) : COMPARE(b, a);
}

static void link_children(struct flame *flame)
{
    struct flame_node *nodes = flame->nodes.items;
    uint32_t *order = mem_alloc(flame->nodes.count, sizeof *order);
    for (uint32_t i = 1; i < flame->nodes.count; i++)
        order[i] = i;
    qsort_r(order + 1, flame->nodes.count - 1, sizeof *order, lightest_first, nodes);
    for (size_t i = 1; i < flame->nodes.count; i++) {
        struct flame_node *parent = &nodes[nodes[order[i]].parent];
        nodes[order[i]].sibling = parent->child;
        parent->child = order[i];
    }
    free(order);
}

/* Frees the tally. */
static void build_tree(const struct analysis *analysis, enum flame_kind kind, struct tally *tally,
                       struct flame *flame)
{
    const struct trace *trace = analysis->trace;
    const size_t count = tally->sums.count;
    struct builder builder = {
        flame, .looks = mem_alloc(trace->stacks.frames.count + 1, sizeof *builder.looks)};
    *flame =
        (struct flame){.in_time = kind != FLAME_CPU || !trace->counters[COUNTER_UNTIMED_SAMPLES]};
    VEC_PUSH(&flame->nodes, (struct flame_node){.name = names_intern(&flame->names, "all")});
    for (size_t i = 0; i < count && progress_step("Merging stacks", i, count); i++) {
        builder.sum = &tally->sums.items[i];
        add_stack(&builder, analysis);
    }
    tally_free(tally);
    map_free(&builder.by_name);
    free(builder.looks);
    link_children(flame);
}

void flame_build(const struct analysis *analysis, enum flame_kind kind, struct flame *flame)
{
    struct tally tally = {0};
    flame_gather(analysis, kind, EVERYTHING, &tally);
    build_tree(analysis, kind, &tally, flame);
}

void flame_estimate(const struct analysis *analysis, enum flame_kind kind, struct flame *flame)
{
    struct tally tally = {0};
    const bool is_estimate = flame_gather_quickly(analysis, kind, &tally);
    build_tree(analysis, kind, &tally, flame);
    flame->is_estimate = is_estimate;
}

uint32_t flame_find_like(const struct flame *flame, const struct flame *other, uint32_t node)
{
    uint32_t path[STACK_MAX_DEPTH + 2];
    size_t depth = 0;
    for (; node; node = other->nodes.items[node].parent)
        path[depth++] = node;
    while (depth--) {
        const char *name = names_text(&other->names, other->nodes.items[path[depth]].name);
        uint32_t child = flame->nodes.items[node].child;
        while (child &&
               strcmp(names_text(&flame->names, flame->nodes.items[child].name), name) != 0)
            child = flame->nodes.items[child].sibling;
        if (!child)
            break;
        node = child;
    }
    return node;
}

void flame_fold(const struct flame *flame, uint32_t node, bool brief, struct buffer *out)
{
    uint32_t path[STACK_MAX_DEPTH + 2];
    size_t depth = 0;
    const bool shortens = brief && flame->nodes.items[node].part == PART_WAIT;
    for (bool inner_in_kernel = false; node; node = flame->nodes.items[node].parent) {
        const bool in_kernel = flame->nodes.items[node].part == PART_KERNEL;
        const bool is_outer_kernel_frame = in_kernel && inner_in_kernel;
        if (!shortens || !is_outer_kernel_frame)
            path[depth++] = node;
        inner_in_kernel = in_kernel;
    }
    while (depth--) {
        const size_t start = out->count;
        buffer_printf(out, "%s", names_text(&flame->names, flame->nodes.items[path[depth]].name));
        for (char *at = out->items + start; (at = strchr(at, ';'));)
            *at = ':';
        buffer_printf(out, "%s", depth ? ";" : "");
    }
}

void flame_free(struct flame *flame)
{
    VEC_FREE(&flame->nodes);
    names_free(&flame->names);
    *flame = (struct flame){0};
}
