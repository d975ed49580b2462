/* Which calls to peers were open at a time, whatever request made them. */
#ifndef WW_EXPLAIN_JOBS_OPEN_CALLS_H
#define WW_EXPLAIN_JOBS_OPEN_CALLS_H

#include "model/job.h"

struct analysis;
struct open_calls;

/* It reads the store's requests only when it is first asked. */
struct open_calls *open_calls_new(void);
/* Takes NULL too. */
void open_calls_free(struct open_calls *calls);

/* Whether the process that made `next` had a long call to the same peer open from `from` to `to`,
 * which was answered by the time that `next` was made. Any thread may ask. */
bool open_calls_precede(const struct analysis *analysis, const struct peer_call *next, nanos from,
                        nanos to);

#endif
