/* A run as each thread's work, and the points in it where threads depend on each other. Places are
 * in *work time*: what the thread has run, plus what it has waited for things outside. */
#ifndef WW_ANALYSIS_WHATIF_SCRIPT_H
#define WW_ANALYSIS_WHATIF_SCRIPT_H

#include "analysis/whatif/whatif.h"

struct stretch {
    nanos start;      /* in the recording */
    nanos until;      /* in work time */
    object_id object; /* 0 for running */
};

/* At one place, they are taken in this order. */
enum sync_op_kind {
    SYNC_OP_RELEASE,
    SYNC_OP_SIGNAL,
    SYNC_OP_AWAIT,
    SYNC_OP_ACQUIRE,
};

struct sync_op {
    nanos time; /* in the recording */
    nanos place;
    enum sync_op_kind kind;
    object_id object;
    uint32_t signal;
    nanos held_since; /* of a lock: the thread had it by then */
};

struct thread_script {
    VEC(struct stretch) stretches;
    VEC(struct sync_op) sync_ops;
};

struct script {
    struct thread_script *parts; /* by thread id */
    uint32_t signals;
    nanos latency; /* from a wake-up to running, on an idle CPU */
    int64_t lock_waits, inferred;
    uint32_t first_guessed; /* signals from here on stand for joins that were not seen */
    bool guesses_ignored;
};

void script_write(struct script *script, const struct analysis *analysis);
/* Lets go of each lock after that share of its section. */
void script_shorten_holds(struct script *script, const struct analysis *analysis, double share);
void script_free(struct script *script, const struct analysis *analysis);
/* The elapsed time with the changes, on `cpus`. */
nanos script_replay(const struct script *script, const struct analysis *analysis,
                    const struct changes *changes, uint32_t cpus);

#endif
