/* Chooses system calls not to trace, for as long as tracing them costs the program much and tells
 * nothing new. It only decides: the caller talks to the kernel. */
#ifndef WW_RECORD_THINNING_H
#define WW_RECORD_THINNING_H

#include "model/event.h"

struct call_change {
    name_id name;
    bool is_traced;
    bool is_noted; /* the preload library's notes stand in for it meanwhile */
};

/* Set `trace`, and zero the rest. */
struct thinning {
    struct trace *trace;
    bool in_storm; /* of hand-offs; futex calls are not traced */
    bool uses_sockets;
    uint32_t sleepless_rounds;
    struct map threads; /* the tids that have been seen in a call */
    VEC(name_id) untraced;
    VEC(struct call_change) changes; /* that the last update decided on */
};

/* One round of the recorder. */
struct thinning_round {
    const struct events *events;
    nanos length;
    uint64_t futex_notes; /* from the preload library */
};

void thinning_update(struct thinning *thinning, struct thinning_round round);
/* All calls have been switched on or off by another. */
void thinning_forget_untraced(struct thinning *thinning);
void thinning_free(struct thinning *thinning);

#endif
