/* Reads from /proc, while a recording runs, what each round's events leave open: where the threads
 * sleep that got no stack at their switch. No thread is stopped, and a round's work is bounded. */
#ifndef WW_RECORD_PROC_WATCH_H
#define WW_RECORD_PROC_WATCH_H

#include "record/proc_snapshot.h"

/* One that is zeroed but for `snapshot` is ready. */
struct proc_watch {
    struct proc_snapshot *snapshot;
    VEC(struct watched_thread) threads;
    struct map by_tid; /* to 1 + a place in `threads` */
};

/* `events` holds the round that ends at `until`, from all sources, and gains what was read. */
void proc_watch_round(struct proc_watch *watch, nanos until, struct events *events);
void proc_watch_free(struct proc_watch *watch);

#endif
