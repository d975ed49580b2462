/* The state that the parts of the tracker share. Nothing outside this folder includes it. */
#ifndef WW_TRACK_PRIVATE_H
#define WW_TRACK_PRIVATE_H

#include "track/annotations.h"
#include "track/sched/cpus.h"
#include "track/sched/throttling.h"
#include "track/waits/suspends.h"

struct tracker {
    struct trace *trace;
    struct tasks tasks;
    struct objects objects;
    struct thread_tracks tracks;
    struct waits waits;
    struct sockets *sockets;
    struct stack_hints stack_hints;
    struct annotations annotations;
    struct suspends suspends;
    bool begun;
    bool traces_waking; /* the trace has sched_waking, which is logged where the waker is */
    nanos now;
    int64_t missed_switches; /* times that a CPU ran another task than its last switch said */
    VEC(nanos) losses;       /* when each loss of events began */
    nanos blind_until;       /* until then some CPU is unseen, and could run any thread */
    struct throttling throttling;
    struct cpus cpus;
};

#endif
