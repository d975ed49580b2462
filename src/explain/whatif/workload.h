/* A recorded run, reduced to each thread's work and the points in it where threads depend on each
 * other. Those points are placed in a thread's work time: what it has run so far, plus what it has
 * waited for things outside the program. replay.c has a worked example. */
#ifndef WW_EXPLAIN_WHATIF_WORKLOAD_H
#define WW_EXPLAIN_WHATIF_WORKLOAD_H

#include "explain/whatif/changes.h"

/* In place of an object: time that no change can shorten, such as time that is unknown. */
#define UNCHANGEABLE UINT32_MAX

/* A stretch of running, or of waiting for something outside the program. */
struct stretch {
    nanos start;       /* in the recording */
    nanos until;       /* in work time */
    object_id object;  /* 0 for running */
    bool has_deadline; /* it ends when it did in the recording, however early it begins */
};

/* At one work time, they are taken in this order. */
enum sync_op_kind {
    SYNC_OP_RELEASE,
    SYNC_OP_SIGNAL,
    SYNC_OP_AWAIT,
    SYNC_OP_ACQUIRE,
};

struct sync_op {
    nanos time; /* in the recording */
    nanos work_time;
    enum sync_op_kind kind;
    object_id object;
    uint32_t signal;
    nanos held_since; /* of a lock: the thread had it by then */
};

struct thread_work {
    VEC(struct stretch) stretches;
    VEC(struct sync_op) ops;
};

struct workload {
    struct thread_work *threads; /* by thread id */
    uint32_t signals;
    nanos latency; /* from a wake-up to running, on an idle CPU */
    int64_t lock_waits, inferred;
    uint32_t first_guessed_join; /* signals from here on stand for joins that were not seen */
    bool ignores_guessed_joins;
};

void workload_build(struct workload *workload, const struct analysis *analysis);
/* Releases each lock after only that share of its critical section. */
void workload_shorten_holds(struct workload *workload, const struct analysis *analysis,
                            double share);
void workload_free(struct workload *workload, const struct analysis *analysis);

#endif
