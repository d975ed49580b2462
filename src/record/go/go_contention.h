/* The waits that one write would end, as go_holders.c and go_inference.c share them. */
#ifndef WW_RECORD_GO_CONTENTION_H
#define WW_RECORD_GO_CONTENTION_H

#include "record/go/go_process.h"

#define SUSPECTS_MAX 16

enum urgency {
    URGENCY_NONE,
    URGENCY_BATCH,   /* any wait, in a program that is no server */
    URGENCY_REQUEST, /* of a handler, or of a goroutine that holds a lock meanwhile */
    URGENCY_TURN,    /* for a lock, a semaphore, a pool, or room in a channel */
};

/* A goroutine whose stack suggests that it holds the waiters up. */
struct suspect {
    uint64_t id;
    uint32_t index;
    stack_id stack;
    bool was_alive; /* at the last poll */
};

struct contention {
    struct go_wait wait;
    enum urgency urgency;
    uint32_t waiter; /* the index of the one that has waited longest */
    uint64_t waiter_id;
    nanos waiter_since;
    nanos seen_at;     /* the last poll at which any waited */
    nanos released_at; /* a hit may be taken before the poll that it follows has been seen */
    nanos infer_due, arm_due;
    struct watchpoint watchpoint;
    /* One that has just been seen to end the wait, but had itself only been waiting for work. */
    struct relay {
        uint64_t id;
        uint32_t index;
        nanos since;
    } relay;
    uint32_t suspect_count;
    struct suspect suspects[SUSPECTS_MAX];
};

static inline bool go_has_lasting_waiter(const struct go_process *process,
                                         const struct contention *contention)
{
    return contention->seen_at == process->recording->now &&
           process->goroutines.items[contention->waiter].has_lasted;
}

/* As of the last poll that saw it, to those who still seem to wait. */
void go_tell_holder(struct go_process *process, const struct contention *contention,
                    const struct goroutine *holder, stack_id stack, bool is_inferred);
void go_infer_holders(struct go_process *process);

#endif
