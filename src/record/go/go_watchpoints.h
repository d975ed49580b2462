/* A hardware watchpoint on one word of a process, through perf events. It tells who writes there,
 * and changes nothing in the process: no signal is sent, and no thread is stopped. */
#ifndef WW_RECORD_GO_WATCHPOINTS_H
#define WW_RECORD_GO_WATCHPOINTS_H

#include "base/mem.h"
#include "base/nanos.h"

/* Each hit costs the program a trap, so the kernel stops watching a thread after this many. */
#define WATCHPOINT_HITS_MAX 64
#define WATCHPOINT_FRAMES_MAX 48

/* A zeroed one is not armed. */
struct watchpoint {
    VEC(struct watched_thread) threads;
    uint32_t hits; /* of all threads, with those that were lost */
};

struct watchpoint_hit {
    nanos time;
    uint64_t goroutine; /* the address of the writer's record */
    size_t count;
    uint64_t pcs[WATCHPOINT_FRAMES_MAX]; /* as return addresses, the innermost first */
};

struct watchpoint_hits {
    struct watchpoint_hit *items;
    size_t count, capacity;
};

/* On the four bytes at `address`, in the threads that the process has now. False, with errno set,
 * unless all of them can be watched. */
bool watchpoint_arm(struct watchpoint *watchpoint, int32_t pid, uint64_t address);
/* Replaces `hits` with those since the last call, in the order of time. */
void watchpoint_take_hits(struct watchpoint *watchpoint, struct watchpoint_hits *hits);
void watchpoint_disarm(struct watchpoint *watchpoint);

#endif
