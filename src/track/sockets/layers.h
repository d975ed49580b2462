/* Completes the events of reads and sends that name their socket by no more than a handle. */
#ifndef WW_TRACK_SOCKETS_LAYERS_H
#define WW_TRACK_SOCKETS_LAYERS_H

#include "model/event.h"

/* A zeroed one is ready. */
struct layers {
    VEC(struct socket_facts) subflows; /* the first of each MPTCP connection */
    struct map index;                  /* to 1 + their places */
    struct map unnamed_reads;          /* by tid, to 1 + a place in `reads` */
    VEC(struct socket_facts) reads;
};

/* Takes every event of a socket, and rewrites it as TCP would have given it. Returns false if it
 * is of no further use. */
bool layers_resolve(struct layers *layers, struct event *event);
void layers_free(struct layers *layers);

#endif
