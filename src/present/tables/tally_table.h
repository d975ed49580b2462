/* A table whose rows are the sums of a tally. */
#ifndef WW_PRESENT_TABLES_TALLY_TABLE_H
#define WW_PRESENT_TABLES_TALLY_TABLE_H

#include "explain/totals/tally.h"
#include "present/tables/table.h"

/* Ranks the sums as tally_rank does, and hands them to a table. */
static inline struct table tally_table(struct tally *tally, const struct table_type *type,
                                       const struct analysis *analysis, bool grouped)
{
    const nanos whole = tally_rank(tally, grouped);
    return (struct table){
        type,          analysis, tally->sums.items, tally->sums.count, .owned = tally->sums.items,
        .whole = whole};
}

static inline const struct sum *sum_at(const struct table *table, size_t number)
{
    return (const struct sum *)table->source + number;
}

#endif
