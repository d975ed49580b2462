/* Tables of stacks, functions and lines of source. */
#include <string.h>

#include "present/tables/cells.h"
#include "present/tables/flame_tree.h"
#include "present/wording/source.h"

static const struct column STACK_COLUMNS[] = {
    {"weight", NULL, CELL_NUMBER, 0}, {"time_ns", "time", CELL_SPAN, 1},
    {NULL, "share", CELL_SHARE, 0},   {"stack", NULL, CELL_TEXT, 0},
    {NULL, "stack", CELL_TAIL, 0},
};

struct folded {
    nanos weight;
    bool in_time;
    size_t text; /* where its whole text begins among the texts; the brief one follows it */
    struct link link;
};

static void fill_stack(const struct table *table, size_t index, struct row *row)
{
    const struct folded *folded = (const struct folded *)table->source + index;
    struct cell *cell = row->cells;
    *cell++ = number(folded->weight);
    *cell++ = optional(folded->in_time ? folded->weight : 0);
    *cell++ = share(folded->weight, table->whole);
    const char *whole = (const char *)table->source + table->count * sizeof *folded + folded->text;
    *cell++ = text(whole);
    *cell = text(whole + strlen(whole) + 1);
    row->link = folded->link;
}

static int heaviest_first(const void *left, const void *right)
{
    const struct folded *a = left;
    const struct folded *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->text, b->text);
}

static struct table table_of_flame(const struct analysis *analysis, enum flame_kind kind)
{
    TABLE_TYPE(TYPE, STACK_COLUMNS, fill_stack, NO_SAMPLES);
    struct flame flame;
    struct buffer texts = {0};
    struct buffer all = {0};
    size_t count = 0;
    flame_build(analysis, kind, &flame);
    for (uint32_t id = 1; id < flame.nodes.count; id++) {
        const struct flame_node *node = &flame.nodes.items[id];
        if (!node->own_weight)
            continue;
        buffer_add(&all, &(struct folded){node->own_weight, flame.in_time, texts.count, node->link},
                   sizeof(struct folded));
        flame_fold(&flame, id, false, &texts);
        buffer_add(&texts, "", 1);
        flame_fold(&flame, id, true, &texts);
        buffer_add(&texts, "", 1);
        count++;
    }
    buffer_add(&all, buffer_text(&texts), texts.count);
    qsort(all.items, count, sizeof(struct folded), heaviest_first);
    const struct table table = {&TYPE, analysis,  all.items,
                                count, all.items, .whole = flame.nodes.items->weight};
    VEC_FREE(&texts);
    flame_free(&flame);
    return table;
}

struct table table_of_cpu_stacks(const struct analysis *analysis, struct link about)
{
    (void)about;
    return table_of_flame(analysis, FLAME_CPU);
}

struct table table_of_wait_stacks(const struct analysis *analysis, struct link about)
{
    (void)about;
    return table_of_flame(analysis, FLAME_WAITS);
}

struct table table_of_path_stacks(const struct analysis *analysis, struct link about)
{
    (void)about;
    return table_of_flame(analysis, FLAME_PATH);
}

static const struct column FUNCTION_COLUMNS[] = {
    {"name", "function", CELL_TEXT, 0}, {"samples", "samples", CELL_NUMBER, 0},
    {"weight", NULL, CELL_NUMBER, 0},   {NULL, "share", CELL_SHARE, 0},
    {"site", "where", CELL_TEXT, 1},
};

/* What a sum keeps in its `parts`. */
enum {
    FUNCTION_SAMPLES,
};

static void fill_function(const struct table *table, size_t index, struct row *row)
{
    const struct trace *trace = table->analysis->trace;
    const struct sum *sum = sum_at(table, index);
    struct cell *cell = row->cells;
    *cell++ = kept(row, stacks_function(&trace->stacks, &trace->names, sum->link.stack));
    *cell++ = number(sum->parts[FUNCTION_SAMPLES]);
    *cell++ = number(sum->time);
    *cell++ = share(sum->time, table->whole);
    *cell = site(table, row, sum->link.stack);
    row->link = sum->link;
    row->link.target = sum->link.stack ? TO_SOURCE : TO_MOMENT;
}

struct table table_of_functions(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, FUNCTION_COLUMNS, fill_function, NO_SAMPLES);
    struct tally stacks = {0};
    struct tally functions = {0};
    flame_gather(analysis, FLAME_CPU, about, &stacks);
    VEC_EACH (sum, &stacks.sums) {
        const struct frame frame = sum->link.stack
                                       ? *stacks_frame(&analysis->trace->stacks, sum->link.stack)
                                       : (struct frame){0};
        tally_add(&functions, frame.module, frame.function, sum->time, sum->link)
            ->parts[FUNCTION_SAMPLES] += sum->count;
    }
    tally_free(&stacks);
    return tally_table(&functions, &TYPE, analysis, false);
}

static const struct column SOURCE_COLUMNS[] = {
    {"object", "object", CELL_TEXT, 0},  {"role", "role", CELL_TEXT, 0},
    {"wait_ns", "waited", CELL_SPAN, 0}, {"count", "times", CELL_NUMBER, 2},
    {"site", "where", CELL_TEXT, 0},     {"file", NULL, CELL_TEXT, 0},
    {"line", NULL, CELL_NUMBER, 0},      {"text", "source", CELL_TEXT, 1},
};

static void fill_source(const struct table *table, size_t index, struct row *row)
{
    const struct trace *trace = table->analysis->trace;
    const struct sum *sum = sum_at(table, index);
    const bool releases = sum->key & 1;
    const stack_id stack = stacks_site(&trace->stacks, &trace->names,
                                       releases ? sum->link.other_stack : sum->link.stack);
    const struct frame *frame = stacks_frame(&trace->stacks, stack);
    struct excerpt excerpt;
    source_read(table->analysis, stack, 0, &excerpt);
    const char *line = excerpt.path ? excerpt.lines.items->text : "";
    struct cell *cell = row->cells;
    *cell++ = object_name(table, sum->scope);
    *cell++ = text(releases ? "released" : "waited");
    *cell++ = number(sum->time);
    *cell++ = number(sum->count);
    *cell++ = site(table, row, stack);
    *cell++ = text(names_text(&trace->names, frame->file));
    *cell++ = optional(frame->line);
    *cell = kept(row, label("%s", line + strspn(line, " ")));
    source_free(&excerpt);
    row->link = sum->link;
}

static void add_sites(void *context, thread_id thread, const struct slice *slice, nanos time)
{
    struct gathering *gathering = context;
    const struct trace *trace = gathering->analysis->trace;
    if (!scan_wants_wait(gathering->analysis, gathering->about, slice))
        return;
    for (unsigned releases = 0; releases < 2; releases++) {
        const uint64_t key = stacks_site_key(&trace->stacks, &trace->names,
                                             releases ? slice->waker_stack : slice->stack);
        if (key)
            tally_add(&gathering->tally, slice->object, key << 1 | releases, time,
                      link_to_wait(thread, slice));
    }
}

struct table table_of_source(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, SOURCE_COLUMNS, fill_source,
               "No waits have stacks. whywait record takes them, and so does perf record -g.");
    struct gathering gathering = {analysis, .about = about};
    scan_threads(analysis, about, TRACK_THREAD, add_sites, &gathering);
    return tally_table(&gathering.tally, &TYPE, analysis, true);
}
