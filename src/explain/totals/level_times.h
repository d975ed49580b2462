/* The time at each level of concurrency in a stretch, without reading every change of level in it.
 * With many threads, a wait spans a change for each of them. To bound its memory, this covers one
 * part of the window at a time. */
#ifndef WW_EXPLAIN_TOTALS_LEVEL_TIMES_H
#define WW_EXPLAIN_TOTALS_LEVEL_TIMES_H

#include "explain/analysis.h"

/* A zeroed one covers nothing. */
struct level_times {
    nanos from, to;
    VEC(struct level_change {
        nanos at;
        enum level level;          /* from then on */
        nanos before[LEVEL_COUNT]; /* the time at each level between `from` and `at` */
    })
    changes;
};

/* Moves on to the next part of the window, of at most so many changes. False after the last. */
bool level_times_advance(struct level_times *times, const struct analysis *analysis,
                         size_t changes);
/* Adds to each of LEVEL_COUNT `sums` what lies both in the stretch and in that part. */
void level_times_add(const struct level_times *times, nanos from, nanos to, nanos *sums);
void level_times_free(struct level_times *times);

#endif
