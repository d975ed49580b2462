/* For filling rows. A table is its columns and a function that fills them in the same order. */
#ifndef WW_PRESENT_TABLES_CELLS_H
#define WW_PRESENT_TABLES_CELLS_H

#include "present/tables/tables.h"
#include "present/wording/words.h"

#define TABLE_TYPE(name, columns, fill, when_empty)                                                \
    static const struct table_type name = {columns, COUNT_OF(columns), fill, when_empty}

static inline struct cell number(int64_t value)
{
    return (struct cell){.number = value};
}

static inline struct cell optional(int64_t value)
{
    return (struct cell){.number = value, .absent = value == 0};
}

static inline struct cell text(const char *value)
{
    return (struct cell){.text = value, .absent = *value == '\0'};
}

static inline struct cell kept(struct row *row, struct label value)
{
    struct label *scratch = &row->scratch[row->scratch_used++ % COUNT_OF(row->scratch)];
    *scratch = value;
    return text(scratch->text);
}

static inline struct cell share(nanos part, nanos whole)
{
    return number(whole > 0 ? (int64_t)(1e6 * (double)MIN(part, whole) / (double)whole) : 0);
}

static inline struct cell share_of_window(const struct table *table, nanos part)
{
    return share(part, analysis_detailed_time(table->analysis));
}

static inline struct cell thread_name(const struct table *table, thread_id thread)
{
    return text(words_plain_name(table->analysis, thread));
}

static inline struct cell tid_of(const struct table *table, thread_id thread)
{
    const struct thread *known = trace_thread(table->analysis->trace, thread);
    struct cell cell = optional(known->tid);
    cell.tells_apart = table->analysis->namesakes[known->name];
    return cell;
}

static inline struct cell object_name(const struct table *table, object_id object)
{
    return text(words_object_name(table->analysis, object));
}

static inline struct cell site(const struct table *table, struct row *row, stack_id stack)
{
    return kept(row, words_site(table->analysis, stack));
}

#define DISTRIBUTION_COLUMNS                                                                       \
    {"count", "count", CELL_NUMBER, 0}, {"min_ns", "min", CELL_SPAN, 2},                           \
        {"mean_ns", "mean", CELL_SPAN, 0}, {"max_ns", "max", CELL_SPAN, 0},                        \
    {                                                                                              \
        "deviation_ns", "deviation", CELL_SPAN, 1                                                  \
    }

static inline struct cell *fill_distribution(struct cell *cell,
                                             const struct distribution *distribution)
{
    *cell++ = number(distribution->count);
    *cell++ = number(distribution->least);
    *cell++ = number((nanos)distribution->mean);
    *cell++ = number(distribution->most);
    *cell++ = number(distribution_deviation(distribution));
    return cell;
}

/* What a visitor of slices needs, to add them up. */
struct gathering {
    const struct analysis *analysis;
    struct link about;
    struct tally tally;
};

/* The table of a tally whose keys are those of distribution_bin. */
struct table histogram_of(struct gathering *gathering);

#endif
