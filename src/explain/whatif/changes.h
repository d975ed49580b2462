/* The changes that a prediction is for: what is faster, and what is gone. */
#ifndef WW_EXPLAIN_WHATIF_CHANGES_H
#define WW_EXPLAIN_WHATIF_CHANGES_H

#include "explain/analysis.h"

/* An object this much faster is not there at all. */
#define SPEED_GONE 1e12

/* How many times faster each is, by id; 0 or a NULL array for unchanged. A zeroed one is empty. */
struct changes {
    double *threads, *objects, *stacks;
    bool removes_overhead; /* much of the running goes with an object that is gone */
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
/* A copy in which spinning, and the sleeps between tries at a lock, take no time. */
struct changes changes_without_looking(const struct changes *changes,
                                       const struct analysis *analysis);
void changes_free(struct changes *changes);

#endif
