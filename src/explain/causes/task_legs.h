/* Divides a request between its task and its threads. */
#ifndef WW_EXPLAIN_CAUSES_TASK_LEGS_H
#define WW_EXPLAIN_CAUSES_TASK_LEGS_H

#include "explain/analysis.h"

struct task_leg {
    nanos since;
    thread_id task; /* 0 where the threads say more */
};

/* The part of the request that ends at `time`. It may begin before the request does. */
struct task_leg task_leg_before(const struct analysis *analysis, const struct job *request,
                                nanos time);
/* The thread that had the request just before `time`, or was the last to have had it. */
thread_id task_leg_thread_before(const struct job *request, nanos time);

#endif
