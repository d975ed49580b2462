/* Time added up by a key, which most tables are. A zeroed tally is empty. */
#ifndef WW_EXPLAIN_TOTALS_TALLY_H
#define WW_EXPLAIN_TOTALS_TALLY_H

#include "explain/totals/distribution.h"
#include "present/tables/table.h"

struct sum {
    uint32_t scope;
    uint64_t key;
    struct link link; /* to the longest */
    nanos longest;
    nanos time;
    int64_t count;
    nanos parts[LEVEL_COUNT + 1];     /* as each table likes */
    struct distribution distribution; /* only if the table adds to it */
    nanos group_time;                 /* of all with this scope; once sorted */
};

struct tally {
    VEC(struct sum) sums;
    struct map by_key;
};

/* Valid until the next call. */
struct sum *tally_add(struct tally *tally, uint32_t scope, uint64_t key, nanos time,
                      struct link link);
/* Hands the sums to a table, largest first; if `grouped`, with each scope's together. */
struct table tally_table(struct tally *tally, const struct table_type *type,
                         const struct analysis *analysis, bool grouped);

static inline const struct sum *sum_at(const struct table *table, size_t number)
{
    return (const struct sum *)table->source + number;
}

/* `time` is the part of the slice that lies in the window. */
typedef void slice_visitor(void *context, thread_id thread, const struct slice *slice, nanos time);
void scan_track(const struct analysis *analysis, struct track track, slice_visitor *visit,
                void *context);
/* The threads that the filter lets through, or only `about.thread`. */
bool scan_wants_thread(const struct analysis *analysis, struct link about, thread_id thread);
void scan_threads(const struct analysis *analysis, struct link about, enum track_kind kind,
                  slice_visitor *visit, void *context);
bool scan_wants_wait(const struct analysis *analysis, struct link about, const struct slice *slice);

#endif
