/* Spots stalls as they happen, by the tracker's own states and objects. What is usual for a thread
 * is a running estimate here, where the analysis of a store has the true median. */
#ifndef WW_INGEST_WATCH_H
#define WW_INGEST_WATCH_H

#include "model/event.h"

struct alarm {
    nanos start, end; /* so far, if it goes on */
    struct label thread;
};

struct watch;

/* For stalls of at least `least`, of threads that match `pattern` if there is one. */
struct watch *watch_new(const struct trace *facts, nanos least, const char *pattern);
/* Takes a round. Returns the longest stall that ended in it or still goes on, among those that
 * became one after `since`; `end` is 0 if there is none. */
struct alarm watch_round(struct watch *watch, const struct events *events, nanos since);
void watch_free(struct watch *watch);

#endif
