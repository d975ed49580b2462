/* Where threads left their CPUs, in a trace that has samples of that and no states. */
#include <string.h>

#include "model/own_frames.h"
#include "present/tables/cells.h"

static const struct column COLUMNS[] = {
    {"name", "thread", CELL_TEXT, 0},
    {"switch_outs", "switch-outs", CELL_NUMBER, 0},
    {NULL, "share", CELL_SHARE, 0},
    {"site", "where", CELL_TEXT, 0},
};

/* Without frame pointers a chain may end in a library, or even in the kernel. */
static stack_id place_of(const struct trace *trace, stack_id stack)
{
    const stack_id site = stacks_site(&trace->stacks, &trace->names, stack);
    if (site)
        return site;
    while (stack && stacks_frame(&trace->stacks, stack)->in_kernel)
        stack = stacks_frame(&trace->stacks, stack)->caller;
    return stack;
}

static struct label describe(const struct trace *trace, stack_id stack)
{
    const stack_id place = place_of(trace, stack);
    return place ? stacks_describe(&trace->stacks, &trace->names, place) : (struct label){0};
}

static void fill_switch_out(const struct table *table, size_t index, struct row *row)
{
    const struct sum *sum = sum_at(table, index);
    struct cell *cell = row->cells;
    *cell++ = thread_name(table, sum->link.thread);
    *cell++ = number(sum->count);
    *cell++ = share(sum->time, table->whole);
    *cell = kept(row, describe(table->analysis->trace, sum->link.stack));
    row->link = sum->link;
}

/* Each weighs the same, since how long its thread stayed away is not known. */
static void add_switch_out(void *context, thread_id thread, const struct slice *slice, nanos time)
{
    (void)time;
    struct gathering *gathering = context;
    const struct analysis *analysis = gathering->analysis;
    if (!slice_follows_switch_sample(slice))
        return;
    struct link link = link_to_moment(thread, 0, slice->start, slice->end);
    link.stack = slice->stack;
    const struct label place = describe(analysis->trace, slice->stack);
    tally_add(&gathering->tally, analysis->families[thread].first,
              map_hash(place.text, strlen(place.text)), 1, link);
}

struct table table_of_switch_outs(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, COLUMNS, fill_switch_out,
               "No samples of switches. Only a perf trace that lacks the switches has them.");
    struct gathering gathering = {analysis, .about = about};
    if (!trace_has_states(analysis->trace))
        scan_threads(analysis, about, TRACK_THREAD, add_switch_out, &gathering);
    return tally_table(&gathering.tally, &TYPE, analysis, false);
}
