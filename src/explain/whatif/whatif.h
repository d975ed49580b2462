/* What the elapsed time would be after a change: the recorded work, replayed with its dependencies.
 * replay.c has the model, and docs/scaling.md its limits. */
#ifndef WW_EXPLAIN_WHATIF_WHATIF_H
#define WW_EXPLAIN_WHATIF_WHATIF_H

#include "explain/whatif/changes.h"

/* Reasons not to trust a prediction. */
enum doubt_kind {
    DOUBT_NO_EXIT,
    DOUBT_REPLAY_DIFFERS, /* unchanged, it takes `amount` */
    DOUBT_UNSEEN_LOCKING,
    DOUBT_UNSEEN_PREEMPTION,
    DOUBT_INFERRED_WAKERS, /* there are `amount` of them */
    DOUBT_SPINNING,
    DOUBT_UNSEEN_OVERHEAD,
    DOUBT_UNDONE_WORK,   /* `amount` of it is left at the end */
    DOUBT_GUESSED_JOINS, /* without them, the run would take `amount` */
};

struct doubt {
    enum doubt_kind kind;
    int64_t amount;
};

struct point {
    uint32_t cpus;
    nanos elapsed;
    nanos least, most; /* both `elapsed`, unless the trace leaves something open */
};

struct prediction {
    nanos recorded;
    nanos limit; /* with any number of CPUs; 0 if that cannot be said */
    VEC(struct point) curve;
    VEC(struct doubt) doubts;
};

/* Fills in the elapsed time of each point of `curve`. Fails if the trace cannot support that. */
bool whatif_predict(const struct analysis *analysis, const struct changes *changes,
                    struct prediction *prediction, struct error *error);
void prediction_free(struct prediction *prediction);

#endif
