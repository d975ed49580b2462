/* A thread is idle when it owns no job. For the threads that answer requests, a sample of those
 * therefore tells the places where they wait for work from the places where the work itself waits,
 * whatever their habits suggest. */
#ifndef WW_EXPLAIN_SITES_OWNED_WAITS_H
#define WW_EXPLAIN_SITES_OWNED_WAITS_H

#include "explain/analysis.h"

enum ownership {
    OWNERSHIP_UNKNOWN,
    OWNERSHIP_IDLE, /* it was woken there for a request, and never had one while it waited there */
    OWNERSHIP_BUSY, /* it has waited there with a request of its own */
};

/* Fills a map from a thread and a sites_place_key to an enum ownership. */
void owned_waits_find(const struct analysis *analysis, struct map *by_place);

#endif
