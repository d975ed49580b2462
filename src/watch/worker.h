/* A forked copy of the recorder, which analyses a window so that the recording never pauses. There
 * is one at a time, and each is followed by a rest that keeps them to a small share of one CPU. */
#ifndef WW_WATCH_WORKER_H
#define WW_WATCH_WORKER_H

#include <sys/types.h>

#include "base/error.h"
#include "base/nanos.h"

/* A zeroed one is ready. */
struct worker {
    bool is_running; /* from worker_start until worker_reap has returned true */
    pid_t pid;       /* -1 if it could not be forked */
    nanos started_at;
    nanos rested_at; /* 0 until a worker has ended */
    nanos cpu_time;  /* that the last one took */
};

/* Calls `work` in the copy. Its results go in shared memory. */
void worker_start(struct worker *worker, nanos now, void (*work)(void *context), void *context);
/* True, once, when it has ended. If it did not get to the end of its work, `death` says why. */
bool worker_reap(struct worker *worker, bool wait, struct error *death);
void worker_kill(const struct worker *worker);
/* Zeroed memory that all later workers share with us. */
void *worker_share(size_t size);
void worker_unshare(void *shared, size_t size);

#endif
