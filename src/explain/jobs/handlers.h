/* A handler is the function of the user's that a framework calls for a request. It is found in
 * whatever stacks the request has: those of its calls, its waits and its samples. */
#ifndef WW_EXPLAIN_JOBS_HANDLERS_H
#define WW_EXPLAIN_JOBS_HANDLERS_H

#include "explain/analysis.h"

/* It reads the store only when it is first asked. Any thread may ask. */
struct handlers *handlers_new(void);
/* Takes NULL too. */
void handlers_free(struct handlers *handlers);

/* The frame of the request's handler; or 0. */
stack_id handlers_own(const struct analysis *analysis, const struct job *request);
/* The frame of the request's handler, or else of that of the request which its longest call became;
 * or 0. */
stack_id handlers_behind(const struct analysis *analysis, const struct job *request);
/* That of the request which the stall is, or which its thread was waiting for; or 0. */
stack_id handlers_of_stall(const struct analysis *analysis, const struct stall *stall);
/* Equal for all the frames of one handler. */
uint64_t handlers_key(const struct trace *trace, stack_id handler);
/* Its function, and its line too if that has no name. `handler` is not 0. */
struct label handlers_name(const struct trace *trace, stack_id handler);
/* Fills in `diagnosis->handlers`. */
void handlers_sum(const struct analysis *analysis, const struct filter *filter,
                  struct diagnosis *diagnosis);

#endif
