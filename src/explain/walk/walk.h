/* The backward walk from waiter to waker. It gives the critical path, the causes of a job, and the
 * explanation of a stall. */
#ifndef WW_EXPLAIN_WALK_WALK_H
#define WW_EXPLAIN_WALK_WALK_H

#include "explain/walk/carriers.h"

enum walk_purpose {
    WALK_PATH, /* the critical path: it stays in the program, and its steps are bare */
    /* These follow wakers into any process but the kernel, and their steps keep every detail. */
    WALK_RUN, /* like the path, it stays with a waker unless that held a lock */
    WALK_JOB, /* it comes back to the waiter after any wait but one for work */
};

struct walk {
    enum walk_purpose purpose;
    thread_id thread; /* where it stands at `to` */
    nanos from, to;
    const struct job *job; /* that is being walked; NULL for the path */
};

/* A wait that the walk has followed to its waker. It is open while the walk is later than `since`.
 */
struct followed_wait {
    struct party waiter;
    thread_id waker;
    stack_id waker_stack;
    nanos since, end;
    const char *peer; /* if it was for the answer to a call */
    bool for_work;
};

/* How the walk came to a step. */
struct route {
    struct followed_wait lock;  /* the outermost wait for a lock */
    struct followed_wait queue; /* the outermost other wait, but for joins */
    struct party holder;        /* of `lock`, with its own wait if the walk followed that too */
    struct carried carried;     /* the thread that stands in for a task */
    nanos inferred_since;       /* steps later than this rest on an inferred waker */
};

#define NO_ROUTE                                                                                   \
    ((struct route){.lock.since = NANOS_MAX,                                                       \
                    .queue.since = NANOS_MAX,                                                      \
                    .carried.since = NANOS_MAX,                                                    \
                    .inferred_since = NANOS_MAX})

struct walk_sink {
    /* A slice of PATH_TRACK. */
    void (*step)(void *receiver, const struct slice *step, const struct route *route);
    /* A slice of CROSSINGS_TRACK, with the wait that it stands for. */
    void (*cross)(void *receiver, const struct slice *crossing, const struct slice *wait);
    /* Whether to end at this wait, which has its `thread` set, instead of passing it. The walk
     * would follow its waker if `has_waker`. It may be NULL, and is never asked in a detour. */
    bool (*stops_at)(void *receiver, const struct slice *wait, bool has_waker,
                     const struct route *route);
    void *receiver;
};

/* Sends the steps, newest first. They leave no gap, but a path begins after `from` if it reaches
 * the first moment of a thread with no known creator. */
void walk_back(const struct analysis *analysis, const struct walk *walk, struct walk_sink sink);

#endif
