/* A phase is a stretch of time that is at one level of concurrency, but for brief moments: a serial
 * phase does not end because a timer woke another thread for some microseconds. */
#ifndef WW_EXPLAIN_TOTALS_PHASES_H
#define WW_EXPLAIN_TOTALS_PHASES_H

#include "explain/totals/tally.h"

/* Gives a link TO_LEVEL that has the phase's times, or none if the level never occurs. */
struct link phases_longest(const struct analysis *analysis, enum level level);

/* The serial phase that a link to a moment stands for: the one around it, or else one later in the
 * life of its thread. It has no times if there is none. */
struct link phases_of_moment(const struct analysis *analysis, struct link moment);

/* The scopes of the sums that phases_tally makes. */
enum doing {
    DOING_WAIT,      /* the key is an object */
    DOING_IDLE_WAIT, /* likewise */
    DOING_RUNNING,   /* the key is the same for threads of one role or family */
    DOING_WANTING_CPU,
};

/* What the sums of running and of wanting a CPU keep in their `parts`. */
enum {
    PHASE_FIRST_THREAD,
    PHASE_HAS_MANY,
};

/* Adds up what the threads did in the phase; where that is much, it is estimated from a part. The
 * sums that account for the level come first, and idleness last. Nothing more may be added. */
void phases_tally(const struct analysis *analysis, struct link phase, struct tally *tally);
/* The thread that comes first among those, or 0. */
thread_id phases_main_thread(const struct analysis *analysis, struct link phase);

#endif
