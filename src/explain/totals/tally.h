/* Time added up by a key, which most tables are. A zeroed tally is empty. */
#ifndef WW_EXPLAIN_TOTALS_TALLY_H
#define WW_EXPLAIN_TOTALS_TALLY_H

#include "explain/analysis.h"
#include "explain/totals/distribution.h"
#include "model/link.h"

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
/* Finishes the sums and sorts them, largest first; if `grouped`, with each scope's together.
 * Nothing more may be added. Returns the time of all. */
nanos tally_rank(struct tally *tally, bool grouped);
void tally_free(struct tally *tally);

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
