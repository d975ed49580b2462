/* One whole and consistent look at a task. */
#ifndef WW_RECORD_PYTHON_ASYNCIO_READING_H
#define WW_RECORD_PYTHON_ASYNCIO_READING_H

#include "record/python/asyncio_holds.h"

/* What stays the same for all of a task's life. */
struct task_facts {
    uint64_t identity; /* 0 until it has been read with frames */
    bool is_main, is_helper;
    struct found_socket connection;
};

/* Which tasks are searched thoroughly for what they hold. One that waits for a lock can be another
 * waiter's holder only if there are several locks in question. */
enum thoroughness {
    THOROUGH_FOR_NONE,
    THOROUGH_UNLESS_WAITER,
    THOROUGH_FOR_ALL,
};

struct reading {
    enum task_step step; /* TASK_UNSEEN if it moved while it was read, or cannot be read */
    uint64_t position;   /* the same for as long as the task does not run */
    struct evidence_of_task evidence;
    struct task_facts facts;
    /* The rest is empty unless it is suspended. */
    stack_id stack; /* raw */
    name_id name;   /* of the user's outermost function, or else of the outermost */
    uint16_t depth;
    bool has_users_frame;
    struct awaited awaited;
    struct holds holds;
    enum thoroughness thoroughness;
};

/* Replaces `reading`, which is zeroed or is an earlier one of that address. `chain` is only room.
 */
void reading_take(struct chain_reader *reader, uint64_t task, enum thoroughness thoroughness,
                  struct chain *chain, struct reading *reading);
void reading_free(struct reading *reading);

#endif
