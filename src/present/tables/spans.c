/* The table of the spans that a program marked. */
#include "explain/totals/spans.h"

#include "present/tables/cells.h"

static const struct column SPAN_COLUMNS[] = {
    {"name", "span", CELL_TEXT, 0},
    DISTRIBUTION_COLUMNS,
    {"p99_ns", "99%", CELL_SPAN, 4},
    {"total_ns", "total", CELL_SPAN, 3},
};

static void fill_span(const struct table *table, size_t index, struct row *row)
{
    const struct sum *sum = sum_at(table, index);
    row->cells[0] = text(names_text(&table->analysis->trace->names, (name_id)sum->key));
    struct cell *cell = fill_distribution(&row->cells[1], &sum->distribution);
    *cell++ = number(sum->distribution.p99);
    *cell = number(sum->time);
    row->link = sum->link;
}

static void add_span(void *context, const struct span *span)
{
    struct gathering *gathering = context;
    const struct trace *trace = gathering->analysis->trace;
    const nanos length = span->end - span->start;
    const bool has_length = span->kind != LANE_COUNTER && !span->unfinished;
    if (!has_length || !span->name ||
        !scan_wants_thread(gathering->analysis, gathering->about, span->thread))
        return;
    struct sum *sum =
        tally_add(&gathering->tally, 0, stacks_frame(&trace->stacks, span->name)->function, length,
                  link_to_moment(span->ender, 0, span->start, span->end));
    distribution_add(&sum->distribution, length);
}

struct table table_of_spans(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, SPAN_COLUMNS, fill_span, "No spans. A program marks its own with whywait.h.");
    struct gathering gathering = {analysis, .about = about};
    spans_scan(analysis, analysis->totals.start, analysis->totals.end, add_span, &gathering);
    return tally_table(&gathering.tally, &TYPE, analysis, false);
}
