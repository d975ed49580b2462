#include "analysis/totals/flame.h"

#include <string.h>

#include "analysis/wording/words.h"
#include "model/runtimes/kernel.h"

struct gatherer {
    const struct analysis *analysis;
    struct link about;
    struct tally *tally;
};

static void add(const struct gatherer *gatherer, thread_id thread, const struct slice *slice,
                enum behaviour behaviour, nanos weight)
{
    struct link link = link_to_moment(thread, slice->object, slice->start, slice->end);
    link.stack = slice->stack;
    link.behaviour = behaviour;
    const uint64_t leaf =
        behaviour == BEHAVIOUR_BLOCKING ? (uint64_t)slice->object + BEHAVIOUR_COUNT : behaviour;
    tally_add(gatherer->tally, gatherer->analysis->families[thread].first,
              leaf << 32 | slice->stack, weight, link);
}

static void add_sample(void *context, thread_id thread, const struct slice *sample, nanos time)
{
    (void)time;
    add(context, thread, sample, BEHAVIOUR_CRUISE, CLAMP(sample->weight, 0, NANOS_MAX));
}

static void add_wait(void *context, thread_id thread, const struct slice *slice, nanos time)
{
    const struct gatherer *gatherer = context;
    if (scan_wants_wait(gatherer->analysis, gatherer->about, slice))
        add(gatherer, thread, slice, BEHAVIOUR_BLOCKING, time);
}

static void add_step(void *context, thread_id unused, const struct slice *step, nanos time)
{
    (void)unused;
    const struct gatherer *gatherer = context;
    const struct analysis *analysis = gatherer->analysis;
    struct slice found = {.start = step->start, .end = step->end};
    if (!scan_wants_thread(analysis, gatherer->about, step->thread) ||
        !filter_has_object(&analysis->filter, step->object))
        return;
    const bool runs = step->state <= BEHAVIOUR_IMPACT;
    if (runs && trace_thread(analysis->trace, step->thread)->samples &&
        !analysis->trace->counters[COUNTER_UNTIMED_SAMPLES]) {
        const nanos from = MAX(step->start, analysis->totals.start);
        for (nanos at = from;
             store_slice_after(analysis->store, (struct track){TRACK_SAMPLES, step->thread}, at,
                               &found) &&
             found.start < from + time;
             at = found.end)
            add_sample(context, step->thread, &found, 0);
        return;
    }
    if (step->state == BEHAVIOUR_BLOCKING)
        store_slice_at(analysis->store, track_of_thread(step->thread), step->start, &found);
    add(gatherer, step->thread, &found, runs ? BEHAVIOUR_CRUISE : (enum behaviour)step->state,
        time);
}

void flame_gather(const struct analysis *analysis, enum flame_kind kind, struct link about,
                  struct tally *tally)
{
    struct gatherer gatherer = {analysis, about, tally};
    if (kind == FLAME_PATH)
        scan_track(analysis, PATH_TRACK, add_step, &gatherer);
    else
        scan_threads(analysis, about, kind == FLAME_CPU ? TRACK_SAMPLES : TRACK_THREAD,
                     kind == FLAME_CPU ? add_sample : add_wait, &gatherer);
}

struct builder {
    struct flame *flame;
    struct map by_name;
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

static void descend(struct builder *builder, const char *text, enum flame_part part, stack_id stack)
{
    struct flame *flame = builder->flame;
    const name_id name = names_intern(&flame->names, text);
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
    weigh(&flame->nodes.items[node], builder->sum, stack);
    builder->at = node;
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
    descend(builder, words_family(analysis, link->thread).text, PART_THREADS, 0);
    while (depth--) {
        const struct frame *frame = stacks_frame(&trace->stacks, ids[depth]);
        const bool own = stacks_is_own(&trace->stacks, &trace->names, ids[depth]);
        /* A stack that was read from /proc lacks these, and would not merge with its like. */
        if (frame->in_kernel && link->behaviour == BEHAVIOUR_BLOCKING &&
            kernel_is_wait_primitive(names_text(&trace->names, frame->function)))
            continue;
        descend(builder, stacks_function(&trace->stacks, &trace->names, ids[depth]).text,
                frame->in_kernel ? PART_KERNEL
                : own            ? PART_OWN
                                 : PART_LIBRARY,
                ids[depth]);
    }
    if (link->behaviour != BEHAVIOUR_CRUISE)
        descend(builder,
                label("[%s]", link->behaviour == BEHAVIOUR_BLOCKING
                                  ? trace_object_name(trace, link->object)
                                  : BEHAVIOUR_NAMES[link->behaviour])
                    .text,
                PART_WAIT, link->stack);
    builder->flame->nodes.items[builder->at].own_weight += builder->sum->time;
}

static int lightest_first(const void *left, const void *right, void *nodes)
{
    const uint32_t a = *(const uint32_t *)left;
    const uint32_t b = *(const uint32_t *)right;
    const struct flame_node *all = nodes;
    return all[a].weight != all[b].weight ? COMPARE(all[a].weight, all[b].weight) : COMPARE(b, a);
}

void flame_build(const struct analysis *analysis, enum flame_kind kind, struct flame *flame)
{
    struct tally tally = {0};
    struct builder builder = {.flame = flame};
    *flame = (struct flame){.in_time = kind != FLAME_CPU ||
                                       !analysis->trace->counters[COUNTER_UNTIMED_SAMPLES]};
    VEC_PUSH(&flame->nodes, (struct flame_node){.name = names_intern(&flame->names, "all")});
    flame_gather(analysis, kind, EVERYTHING, &tally);
    VEC_EACH (sum, &tally.sums) {
        builder.sum = sum;
        add_stack(&builder, analysis);
    }
    VEC_FREE(&tally.sums);
    map_free(&tally.by_key);
    map_free(&builder.by_name);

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

void flame_fold(const struct flame *flame, uint32_t node, bool brief, struct buffer *out)
{
    uint32_t path[STACK_MAX_DEPTH + 2];
    size_t depth = 0;
    const bool waits = flame->nodes.items[node].part == PART_WAIT;
    for (bool inner_in_kernel = false; node; node = flame->nodes.items[node].parent) {
        const bool in_kernel = flame->nodes.items[node].part == PART_KERNEL;
        if (!(brief && waits && in_kernel && inner_in_kernel))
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
