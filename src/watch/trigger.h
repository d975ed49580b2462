/* The stall for which a watcher keeps or lists a window of a live recording. It is found in the
 * window's own analysis, so a recorder fires on just what its store will show. */
#ifndef WW_WATCH_TRIGGER_H
#define WW_WATCH_TRIGGER_H

#include "explain/analysis.h"

struct trigger_terms {
    nanos least;
    const char *thread; /* a tid, name or glob; NULL for any */
    nanos since;        /* stalls that ended by then are known already */
    nanos from;         /* and so are those that began by then */
};

struct trigger {
    struct stall longest;                    /* its `thread` is 0 if no stall meets the terms */
    nanos first_start, last_start, last_end; /* of all that do */
    bool goes_on;                            /* one of them, at the end of the window */
};

struct trigger trigger_find(const struct analysis *analysis, const struct trigger_terms *terms);

/* "postgres stalled for 803 ms; 99% of it: ..." */
struct label trigger_describe(const struct analysis *analysis, const struct stall *stall);
/* "803.1 ms  99% lock in ProcSleep; ...", for a list. */
struct label trigger_describe_briefly(const struct analysis *analysis, const struct stall *stall);
/* Notes the stall in the counters of a trace that is about to be saved. */
void trigger_note(const struct analysis *analysis, const struct stall *stall, struct trace *facts);

#endif
