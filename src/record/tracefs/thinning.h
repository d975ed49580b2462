/* Stops tracing system calls for as long as that costs the program much and tells nothing new. */
#ifndef WW_RECORD_THINNING_H
#define WW_RECORD_THINNING_H

#include "record/tracefs/ftrace.h"

/* Set `trace`, and zero the rest. */
struct thinning {
    struct trace *trace;
    bool in_storm; /* futex calls are not traced */
    bool uses_sockets;
    uint32_t sleepless_rounds;
    struct map threads; /* the tids that have been seen in a call */
    VEC(name_id) untraced;
};

/* One round of the recorder. */
struct thinning_round {
    struct events *events;
    nanos length;
    uint64_t futex_notes; /* from the preload library */
};

/* Learns of threads and sockets. A round's events are passed to this too. */
void thinning_observe(struct thinning *thinning, const struct events *events);
/* Turns calls off or on. It may add events, which tell the tracker. */
void thinning_update(struct thinning *thinning, struct ftrace *ftrace, struct thinning_round round);
void thinning_free(struct thinning *thinning);

#endif
