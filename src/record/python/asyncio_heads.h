/* Keeps the list of a process's tasks, and sees from their heads which have moved. */
#ifndef WW_RECORD_PYTHON_ASYNCIO_HEADS_H
#define WW_RECORD_PYTHON_ASYNCIO_HEADS_H

#include "record/python/asyncio_state.h"

/* Adds the tasks that are new in asyncio's set, and ends those that have left it. */
void heads_list_set(const struct poll *poll);
/* Adds the tasks that are new in the threads' rings. Call it after heads_read. */
void heads_follow_rings(const struct poll *poll);
/* Reads the heads of the active tasks, or of all. */
void heads_read(const struct poll *poll, bool of_all);
/* Lets the tasks that have long stood still become quiet, and forgets those that are gone. */
void heads_retire(const struct poll *poll);
void heads_free(struct asyncio_watch *watch);

#endif
