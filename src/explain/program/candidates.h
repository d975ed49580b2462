/* The programs that a trace holds, each of which `--pid` can choose. */
#ifndef WW_EXPLAIN_PROGRAM_CANDIDATES_H
#define WW_EXPLAIN_PROGRAM_CANDIDATES_H

#include "model/trace.h"

/* A process with all that it launched during the trace, or a thread whose process is unknown. */
struct candidate {
    process_id process; /* or 0 */
    thread_id thread;   /* which names it */
    nanos running;
    int64_t samples;
};

struct candidates {
    struct candidate *items;
    size_t count, capacity;
};

/* Makes a new list, busiest first. It leaves out the kernel's threads, those outside the trace's
 * filter, and those marked in `skipped`, which is by thread id and may be NULL. */
void candidates_find(const struct trace *trace, const bool *skipped, struct candidates *candidates);

#endif
