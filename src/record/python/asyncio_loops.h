/* The event loops of the tasks that are watched: their threads, and when they were held up. */
#ifndef WW_RECORD_PYTHON_ASYNCIO_LOOPS_H
#define WW_RECORD_PYTHON_ASYNCIO_LOOPS_H

#include "record/python/asyncio_state.h"

/* It is added if it is new. Valid until the next call. */
struct watched_loop *loops_of_task(const struct poll *poll, const struct watched_task *task);
/* Call at the end of each poll. */
void loops_judge(const struct poll *poll);
void loops_free(struct asyncio_watch *watch);

#endif
