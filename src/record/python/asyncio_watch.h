/* Polls the asyncio tasks of one interpreter, and tells what they wait for and who holds them up.
 *
 * All processes share a budget. A poll is left out while that is spent, so on a busy server the
 * polls are further apart, and only longer waits are seen. */
#ifndef WW_RECORD_PYTHON_ASYNCIO_WATCH_H
#define WW_RECORD_PYTHON_ASYNCIO_WATCH_H

#include "record/allowance.h"
#include "record/python/asyncio_process.h"

/* Zeroed but for `share`, it is ready. */
struct asyncio_budget {
    int32_t share; /* all the work gets one part in this many of a CPU */
    struct allowance all;
    struct allowance listing, sweeping; /* the parts of that which grow with the number of tasks */
    nanos poll_due;
};

struct asyncio_watch;

struct asyncio_watch *asyncio_watch_new(void);
/* Whether the processes may be polled now. */
bool asyncio_budget_allows(const struct asyncio_budget *budget, nanos now);
void asyncio_watch_poll(struct asyncio_watch *watch, const struct asyncio_process *process,
                        struct asyncio_budget *budget, struct events *out);
/* Tells the states of the tasks again, for a recording that begins afresh. */
void asyncio_watch_restate(struct asyncio_watch *watch, const struct asyncio_process *process,
                           nanos since, struct events *out);
/* Call whenever the reader forgets. */
void asyncio_watch_forget(struct asyncio_watch *watch);
void asyncio_watch_free(struct asyncio_watch *watch);

#endif
