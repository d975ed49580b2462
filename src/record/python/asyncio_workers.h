/* Finds the thread that does a task's work, after run_in_executor or to_thread. */
#ifndef WW_RECORD_PYTHON_ASYNCIO_WORKERS_H
#define WW_RECORD_PYTHON_ASYNCIO_WORKERS_H

#include "record/python/asyncio_state.h"

struct worker {
    int32_t tid;    /* 0 if there is none */
    bool has_begun; /* Otherwise the work is queued, and this thread is busy with other work. */
};

struct worker workers_find(const struct poll *poll, const struct awaited *awaited);

#endif
