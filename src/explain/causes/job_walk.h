/* The walk of one job, which gives each of its nanoseconds a cause. */
#ifndef WW_EXPLAIN_CAUSES_JOB_WALK_H
#define WW_EXPLAIN_CAUSES_JOB_WALK_H

#include "explain/walk/walk.h"

struct job_walk_sink {
    /* One step and its cause, newest first. Of the cause's sums only `time` is set, and `worst` is
     * the outermost wait that the step lies in, or else the step. Running steps have no stack. */
    void (*step)(void *receiver, const struct slice *step, struct cause *cause);
    /* A wait on the walk, with its `thread` set, whether or not it was followed to a waker. */
    void (*wait)(void *receiver, const struct slice *wait, bool followed);
    void *receiver;
};

void job_walk(const struct analysis *analysis, const struct job *job, struct job_walk_sink sink);

#endif
