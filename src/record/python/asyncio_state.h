/* The state that the files of the watch share. No other file includes it.
 *
 * A task is known by its address, and is in one of three states:
 *
 *     unread     it has moved, or is new, and nothing is known of what it does
 *     read       `reading` describes it, from `since` on
 *     gone       it has finished, or its memory holds no task; another may come to that address
 *
 * Two tests show that it has moved. Its head is cheap to read, but misses a new wait whose future
 * has the address of the last. The reading's evidence misses nothing, and costs ten times as much.
 *
 * It is `active` if it is looked at in every poll. The others are looked at in sweeps. */
#ifndef WW_RECORD_PYTHON_ASYNCIO_STATE_H
#define WW_RECORD_PYTHON_ASYNCIO_STATE_H

#include "record/python/asyncio_process.h"
#include "record/python/asyncio_reading.h"
#include "record/python/asyncio_registry.h"

/* With no more tasks than this, all are active. */
#define FEW_TASKS 128

enum __attribute__((packed)) knowledge {
    TASK_IS_UNREAD,
    TASK_IS_READ,
    TASK_IS_GONE,
};

/* All zero if the memory holds no task. */
struct task_head {
    uint64_t loop, future, coroutine;
};

struct watched_task {
    uint64_t address;
    struct task_head head;
    uint64_t before;  /* in its ring; or 0 */
    nanos seen_at;    /* when its head was last read */
    nanos checked_at; /* and its evidence */
    nanos since;
    nanos born_after; /* it was not there yet at this time; or 0 */
    uint8_t slack_ms; /* of `since` */
    enum knowledge knowledge;
    bool is_active;
    bool is_wanted;           /* another task waits for it, or it has just been given a lock */
    int32_t listings;         /* how many entries of the set have it */
    uint64_t id;              /* in notes; 0 until the first */
    bool is_told;             /* the tracker has the state that `reading` describes */
    uint64_t told_holder;     /* a hash of the holder that was last named for this wait */
    uint64_t child, child_id; /* a task that this wait is for, and that had not finished */
    int32_t worker;           /* likewise a thread; or 0 */
    bool has_worker_begun;
    nanos worker_sought_at;
    struct reading reading;
};

struct watched_tasks {
    struct watched_task **items;
    size_t count, capacity;
};

/* A loop is held up while one callback or task keeps it from its selector. Timers and sockets then
 * end no wait, however ready they are. */
struct watched_loop {
    uint64_t address;
    int32_t tid;          /* 0 if unknown */
    int call_file;        /* says which system call that thread is in; or -1 */
    bool has_moved, lags; /* in this poll: a task has moved; one has stayed ready or running */
    nanos held_from, held_until; /* the last stretch in which it was held up */
    nanos used_at;
};

struct asyncio_watch {
    struct chain_reader reader;
    struct registry registry;
    struct chain chain;
    struct watched_tasks all, active;
    struct map by_address;          /* counted from 1 */
    struct python_words unfollowed; /* tasks that a ring has led to, and that are yet to be read */
    VEC(struct watched_loop) loops;
    VEC(struct claim) claims;
    struct map claim_by_socket; /* counted from 1 */
    size_t unsorted_count; /* about how many of `all` are out of the order of their addresses */
    uint64_t task_type;    /* the last that was found to be a task's */
    VEC(uint8_t) room;
    size_t cursor; /* in `all`, for the quiet tasks' turns */
    uint64_t last_id;
    nanos polled_at;
    nanos listed_at;    /* 0 until all the tasks that were there at the start are known */
    nanos contended_at; /* when a task last waited for a lock whose holder was not plain to see */
    bool has_several_contentions; /* in the last poll */
    bool lacks_holder;            /* of some lock, in the last poll */
};

/* One poll of one process. */
struct poll {
    struct asyncio_watch *watch;
    const struct asyncio_process *process;
    struct events *out;
    nanos now;
};

/* The task that serves a connection. */
struct claim {
    uint64_t address, id;
};

static inline struct watched_task *watched_task_at(const struct asyncio_watch *watch,
                                                   uint64_t address)
{
    const uint32_t number = map_get(&watch->by_address, 0, address);
    return number ? watch->all.items[number - 1] : NULL;
}

static inline bool task_waits(const struct watched_task *task)
{
    return task->knowledge == TASK_IS_READ && task->reading.step == TASK_WAIT;
}

static inline bool task_waits_for_holder(const struct watched_task *task)
{
    return task_waits(task) && waits_has_holders(task->reading.awaited.kind);
}

static inline void task_activate(struct asyncio_watch *watch, struct watched_task *task)
{
    if (!task->is_active)
        VEC_PUSH(&watch->active, task);
    task->is_active = true;
}

#endif
