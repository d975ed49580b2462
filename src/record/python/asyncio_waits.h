/* Says what a chain of awaits waits for. In the end that is always a future, so the frames must
 * tell what the future stands for:
 *
 *     Queue.get (asyncio/queues.py)     the innermost says that it is a queue's
 *     Pool._acquire (asyncpg/pool.py)   and its caller, that the queue holds a pool's connections
 *     load_account (shop.py) */
#ifndef WW_RECORD_PYTHON_ASYNCIO_WAITS_H
#define WW_RECORD_PYTHON_ASYNCIO_WAITS_H

#include "record/python/asyncio_sockets.h"

struct awaited {
    enum task_wait kind;
    uint64_t object;    /* the lock, the pool, the queue or the future; or 0 */
    uint64_t primitive; /* asyncio's own lock or semaphore inside that object; or 0 */
    name_id label;
    struct found_socket network;
    uint64_t task;   /* that it waits for; or 0 */
    uint64_t group;  /* a list or a set of tasks that it waits for; or 0 */
    uint64_t work;   /* the future of concurrent.futures that it waits for; or 0 */
    uint64_t thread; /* the pthread_t of the thread that it waits for; or 0 */
};

/* The chain has at least one frame. */
struct awaited waits_find(struct chain_reader *reader, const struct chain *chain);

/* Whether other tasks hold what it waits for. */
static inline bool waits_has_holders(enum task_wait kind)
{
    return kind == TASK_WAIT_MUTEX || kind == TASK_WAIT_RWMUTEX || kind == TASK_WAIT_SEMAPHORE ||
           kind == TASK_WAIT_POOL;
}

#endif
