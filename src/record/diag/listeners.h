/* Watches the program's listeners for connections that they drop. */
#ifndef WW_RECORD_DIAG_LISTENERS_H
#define WW_RECORD_DIAG_LISTENERS_H

#include "model/event.h"
#include "record/target.h"

struct watched_network {
    uint64_t inode;
    int32_t tid;        /* that is in it; 0 once none is known */
    uint64_t overflows; /* its count of them, when its listeners were last listed */
    nanos looked;
    bool has_new_port;
    struct map ports; /* a set: those that the program listens on */
    struct map drops; /* 1 + those of each listener at that time, by its cookie */
};

/* Set the first two members, and zero the rest. */
struct listeners {
    struct names *names;
    const struct target *target;
    VEC(struct watched_network) networks;
    bool has_new_port;
};

/* The thread has a socket that listens on that port. */
void listeners_add(struct listeners *listeners, int32_t tid, uint16_t port);
/* Adds an EVENT_LISTENER for each that is new, or has dropped connections since the last look. */
void listeners_look(struct listeners *listeners, struct events *out);
/* The next look tells of all of them again. */
void listeners_restate(struct listeners *listeners);
void listeners_free(struct listeners *listeners);

#endif
