/* The cause of one step on the walk of a job. */
#ifndef WW_EXPLAIN_CAUSES_STEP_CAUSE_H
#define WW_EXPLAIN_CAUSES_STEP_CAUSE_H

#include "explain/walk/walk.h"

struct step_context {
    const struct analysis *analysis;
    const struct job *job;
    const char *peer;     /* if the job is what a call became */
    thread_id caller;     /* that made that call */
    struct series series; /* of this job, or else of the one whose call it is */
    /* A timer ended the last wait before the job was taken up again, so it was parked on that. */
    bool awaits_timer;
};

/* Whether the wait shows that its thread had nothing to do, though the job was unfinished. */
bool step_is_idle(const struct step_context *context, const struct slice *wait);
/* The step lies within one segment or gap of the job, and its route does not change in it. */
struct cause step_cause(const struct step_context *context, const struct slice *step,
                        const struct route *route);
/* The same for a stretch in which nothing worked for the job. `step` is like the idle wait that
 * showed this. */
struct cause step_cause_of_parking(const struct step_context *context, const struct slice *step);
struct cause step_cause_of_call(const struct step_context *context, const struct slice *step,
                                const struct segment *call);
/* The limit that the job was behind just before `time`; or NULL. */
const struct segment *step_limit_before(const struct job *job, nanos time);
/* The step lies after the job's last send. */
struct cause step_cause_of_unsent_answer(const struct step_context *context,
                                         const struct slice *step);

#endif
