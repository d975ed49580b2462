/* A thread's slices, joined into whole spells: a wait with its retries, or a time runnable. */
#ifndef WW_EXPLAIN_SITES_WHOLE_WAITS_H
#define WW_EXPLAIN_SITES_WHOLE_WAITS_H

#include "explain/analysis.h"

/* `spell` is the last slice of it, with `since` at its beginning. */
typedef void spell_visitor(void *context, const struct slice *spell);

/* Visits all but the running slices, in order of ending. */
void whole_waits_scan(const struct analysis *analysis, thread_id thread, spell_visitor *visit,
                      void *context);
/* The last part of the wait that `part` of `thread` belongs to. */
struct slice whole_waits_last_part(const struct analysis *analysis, thread_id thread,
                                   const struct slice *part);
/* When the wait really began. One that a signal or a time-out interrupted, and that was taken up
 * again at once at the same place, is one wait with the part before it. */
nanos whole_waits_first_began(const struct analysis *analysis, thread_id thread,
                              const struct slice *wait);
/* How many threads form a circle with `thread` at `time`, each waiting for a lock that
 * the next holds; 0 if it is in none. */
size_t whole_waits_circle(const struct analysis *analysis, thread_id thread, nanos time);

#endif
