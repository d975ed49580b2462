/* Finds the places where threads take turns at a lock that shows as no mutex. */
#ifndef WW_EXPLAIN_SITES_TURNS_H
#define WW_EXPLAIN_SITES_TURNS_H

#include "explain/analysis.h"

/* A place where a thread keeps waiting for other threads of its process, on no known lock. */
struct peer_site {
    struct wait_site site;
    thread_id usual_waker;
    bool has_one_waker; /* and no wait there was retried */
    int64_t waits;
    nanos time;
    nanos runnable; /* all of its thread's waits for a CPU */
    uint64_t group; /* for turns_find */
};

struct peer_sites {
    struct peer_site *items;
    size_t count, capacity;
};

/* Adds the sites at which threads take turns to `sites`. */
void turns_find(const struct analysis *analysis, struct peer_sites *peers,
                struct wait_sites *sites);

#endif
