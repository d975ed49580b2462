/* What a parked goroutine waits for. The kind comes from its frames, which mean the same in every
 * version of Go, and the object from the runtime's record of the waiter. */
#ifndef WW_RECORD_GO_WAITS_H
#define WW_RECORD_GO_WAITS_H

#include "record/go/go_sockets.h"

struct go_wait {
    enum task_wait kind;
    bool is_timed;
    uint64_t address;        /* of the object; or 0 */
    struct go_socket socket; /* TASK_WAIT_NETWORK */
    uint64_t word;           /* that whoever ends the wait writes to; or 0 */
    uint64_t channel;        /* of a select: the one that it is most likely there for; or 0 */
    name_id label;
};

/* It is right only if go_is_unchanged says so afterwards. */
struct go_wait go_wait_read(const struct go_reader *reader, const struct go_header *header,
                            const struct go_stack *stack, struct names *names);

static inline bool go_wait_is_for_lock(const struct go_wait *wait)
{
    return wait->kind == TASK_WAIT_MUTEX || wait->kind == TASK_WAIT_RWMUTEX;
}

/* Others have what it needs, so it is never idleness. */
static inline bool go_wait_is_for_turn(const struct go_wait *wait)
{
    return go_wait_is_for_lock(wait) || wait->kind == TASK_WAIT_SEMAPHORE ||
           wait->kind == TASK_WAIT_POOL;
}

#endif
