/* Who calls whom, as a tree from each front door down. */
#ifndef WW_EXPLAIN_JOBS_SERVICE_MAP_H
#define WW_EXPLAIN_JOBS_SERVICE_MAP_H

#include "explain/analysis.h"

/* A service, or a peer that is not recorded. One that has several callers has several nodes, and
 * those that it calls follow only the first. */
struct service_node {
    endpoint_id endpoint, caller; /* a front door has no caller */
    uint32_t depth;
    uint32_t continued; /* a bit for each depth at which more nodes follow under the same caller */
    bool is_repeated;
    const struct service_total *total; /* NULL for a peer that is not recorded */
    /* Of the caller's calls to it. */
    int64_t calls;
    nanos p50, p99, max;
    double calls_a_request;
};

struct service_map {
    struct service_node *items;
    size_t count, capacity;
};

/* It reads all requests that pass the filter, and needs the diagnosis. */
void service_map_make(const struct analysis *analysis, struct service_map *map);

#endif
