/* Where the walk goes from a task to a thread, and back. */
#ifndef WW_EXPLAIN_WALK_CARRIERS_H
#define WW_EXPLAIN_WALK_CARRIERS_H

#include "explain/analysis.h"

/* From `since` on, what the thread did is what kept the task. */
struct carried {
    thread_id thread; /* 0 if the task's own slice says all that is known */
    nanos since;
    bool is_for_others; /* the task was ready, and waited for its turn */
};

/* `slice` is the task's, just before `time`. If no thread is returned, it has been cut down to the
 * part that has one explanation, and corrected by what the carrier did. */
struct carried carriers_look(const struct analysis *analysis, thread_id task, bool is_of_run,
                             nanos time, struct slice *slice);
/* The task that a run waits for in place of this thread, just before `time`; or 0. In that case the
 * thread's `slice` is cut down to what comes after that task. */
thread_id carriers_main_task(const struct analysis *analysis, thread_id thread, nanos time,
                             struct slice *slice);

#endif
