/* What the elapsed time would be after a change: the recorded work, replayed with its dependencies.
 * docs/findings.md gives the model and its limits. */
#ifndef WW_EXPLAIN_WHATIF_WHATIF_H
#define WW_EXPLAIN_WHATIF_WHATIF_H

#include "present/wording/warnings.h"

/* An object this much faster is not there at all. */
#define SPEED_GONE 1e12

/* How many times faster each is, by id; 0 or a NULL array for unchanged. A zeroed one is empty. */
struct changes {
    double *threads, *objects, *stacks;
};

bool changes_add_without(struct changes *changes, const struct analysis *analysis,
                         const char *pattern, struct error *error);
/* `pattern` names threads, or else objects, or else a function. */
bool changes_add_faster(struct changes *changes, const struct analysis *analysis,
                        const char *pattern, double speed, struct error *error);
void changes_set_object(struct changes *changes, const struct analysis *analysis, object_id object,
                        double speed);
void changes_set_thread(struct changes *changes, const struct analysis *analysis, thread_id thread,
                        double speed);
void changes_free(struct changes *changes);

struct prediction {
    nanos recorded;
    nanos limit; /* with any number of CPUs */
    VEC(struct point {
        uint32_t cpus;
        nanos elapsed;
    })
    curve;
    struct warnings doubts;
};

/* Fills in the elapsed time of each point of `curve`. Fails if the trace cannot support that. */
bool whatif_predict(const struct analysis *analysis, const struct changes *changes,
                    struct prediction *prediction, struct error *error);
void prediction_free(struct prediction *prediction);

#endif
