/* What the reader of frames knows of an interpreter, and lends to the watch of its tasks. */
#ifndef WW_RECORD_PYTHON_ASYNCIO_PROCESS_H
#define WW_RECORD_PYTHON_ASYNCIO_PROCESS_H

#include "record/proc/open_sockets.h"
#include "record/python/python_code.h"

struct asyncio_thread {
    uint64_t state, handle;
    int32_t tid;       /* as the host sees it; or 0 */
    bool may_have_run; /* since the last poll */
};

struct asyncio_process {
    struct python_reader *reader;
    uint64_t interpreter;
    const struct asyncio_thread *threads;
    size_t thread_count;
    struct open_sockets *sockets; /* or NULL */
};

#endif
