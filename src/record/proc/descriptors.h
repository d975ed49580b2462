/* What descriptors lead to. Each answer is dated when it was read, and the tracker sees every
 * close, so a number that has been reused since the wait names nothing. */
#ifndef WW_RECORD_DESCRIPTORS_H
#define WW_RECORD_DESCRIPTORS_H

#include "record/proc/open_sockets.h"

struct descriptors {
    struct names *names;
    struct map asked; /* lately, by tid and number */
    nanos asked_since;
    struct open_sockets sockets;
};

/* `link` is as /proc spells it: "pipe:[7]", "socket:[8]" or a path. */
void descriptors_describe(struct descriptors *descriptors, struct event *event, const char *link);
/* Looks up those that the events wait on, and appends the answers. */
void descriptors_look_up(struct descriptors *descriptors, struct events *events);
void descriptors_free(struct descriptors *descriptors);

#endif
