/* The backward walk from waiter to waker that gives both the critical path and a stall's why. */
#ifndef WW_ANALYSIS_WALK_WALK_H
#define WW_ANALYSIS_WALK_WALK_H

#include "analysis/analysis.h"

struct walk {
    thread_id thread; /* where it stands at `to` */
    nanos from, to;
    bool any_process; /* follow wakers outside the program too, except the kernel's threads */
    bool detailed;    /* steps also keep their wait's call, cause and stack */
};

/* Sends the slices of PATH_TRACK and CROSSINGS_TRACK, newest first. The path has no gap, but
 * begins after `from` if it reaches the first moment of a thread with no known creator. */
void walk_back(const struct analysis *analysis, const struct walk *walk, struct slice_sink sink);

#endif
