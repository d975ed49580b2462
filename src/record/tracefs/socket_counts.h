/* Counts and times requests from the tracepoints of TCP sockets alone, which cost a small part of
 * what the scheduler's do. So counts can stay exact where detail is left out. */
#ifndef WW_RECORD_TRACEFS_SOCKET_COUNTS_H
#define WW_RECORD_TRACEFS_SOCKET_COUNTS_H

#include "record/counts/histograms.h"

/* Set the first two and `histograms.since`, and zero the rest. */
struct socket_counts {
    /* Nothing says which of the machine's ports are served, so calls to peers are then paired in
     * the same way, at ports that are no service's. */
    bool takes_all_ports;
    nanos least_open; /* a request that has waited this long is told of; 0 for none */
    struct histograms histograms;
    struct map ports;    /* that the program serves */
    struct map networks; /* the inodes of their namespaces, by tid */
    VEC(struct counted_socket) sockets;
    struct map by_key, by_handle;
    size_t sockets_kept; /* by the last sweep */
    VEC(const struct event *) in_order;
};

/* Whether requests are counted from events of this kind. */
bool socket_counts_need(enum event_kind kind);
/* Takes a round's events. Returns false if they show requests that cannot be counted in this way.
 */
bool socket_counts_take(struct socket_counts *counts, const struct events *events);
/* Adds the EVENT_COUNTED of the requests that are complete. */
void socket_counts_report(struct socket_counts *counts, nanos now, struct events *out);
/* The sockets' events end here. Requests that have an answer count, and the rest are forgotten. */
void socket_counts_interrupt(struct socket_counts *counts);
void socket_counts_free(struct socket_counts *counts);

#endif
