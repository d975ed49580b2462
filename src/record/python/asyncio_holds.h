/* Finds what a suspended task holds. asyncio's locks record no owner, but the task's frames show
 * it:
 *
 *     async with lock:           the lock stays on the frame's stack of values until the block ends
 *     link = await pool.get()    a variable has a connection, which points to the pool that lent it
 *     finally: lock.release()    the frame is inside such a block, and knows of only one lock
 *
 * The last of these is an inference. */
#ifndef WW_RECORD_PYTHON_ASYNCIO_HOLDS_H
#define WW_RECORD_PYTHON_ASYNCIO_HOLDS_H

#include "record/python/asyncio_waits.h"

#define HOLDS_MAX 8

struct holds {
    struct hold {
        uint64_t object;
        bool is_inferred;
        bool is_plain; /* it is found even by a search that is not thorough */
    } items[HOLDS_MAX];
    uint8_t count;
    bool is_timed;       /* it is inside a block that a timer may end */
    uint64_t task_group; /* the set of tasks of the innermost group that it has open; or 0 */
};

/* Only a thorough search looks at the variables, which costs about as much again as the chain. */
struct holds holds_find(struct chain_reader *reader, struct chain *chain,
                        const struct awaited *awaited, bool is_thorough);

#endif
