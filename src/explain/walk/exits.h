/* A parent is woken by the last thread of its child to die, which is often one that had been idle
 * until another ended the process. It is that other thread that the parent waited for. So it goes
 * whenever a script runs Java, Node, or Python with daemon threads. */
#ifndef WW_EXPLAIN_WALK_EXITS_H
#define WW_EXPLAIN_WALK_EXITS_H

#include "explain/analysis.h"

/* The thread whose exit from the process cut this wait short; 0 if it ended in another way. */
thread_id exits_ender_of(const struct analysis *analysis, thread_id thread,
                         const struct slice *wait);

#endif
