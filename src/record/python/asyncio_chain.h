/* Follows a task's chain of awaits. A suspended coroutine has what it awaits on top of its stack of
 * values, so the chain leads from the task's own coroutine to a future:
 *
 *     Task -> handle (shop.py) -> Lock.__aenter__ -> Lock.acquire -> Future
 *
 * The program runs on meanwhile. So all the memory that a chain was read from is kept as its
 * `evidence`, and is read again. If that is unchanged, the task has not moved. */
#ifndef WW_RECORD_PYTHON_ASYNCIO_CHAIN_H
#define WW_RECORD_PYTHON_ASYNCIO_CHAIN_H

#include "record/python/python_code.h"

#define CHAIN_DEPTH_MAX 96

/* Where a Task has its members. It is a Future too. */
struct task_offsets {
    uint16_t coroutine; /* the future that it waits for lies just before this, and its name after */
    uint16_t links;     /* the next task and the one before, from 3.14 on; or 0 */
};

enum future_offset {
    FUTURE_LOOP = 16,
    FUTURE_FIRST_CALLBACK = 24,
    FUTURE_MORE_CALLBACKS = 40,
    FUTURE_BYTES = 96, /* these include its result and its state */
};

/* What is remembered of a coroutine's code. */
struct chain_code {
    uint8_t head[PYTHON_CODE_BYTES];
    VEC(python_key) variables; /* in the order of a frame's slots */
    uint32_t argument_count;
    bool is_named;
    const char *function, *file; /* the function has no class before it */
    bool is_users;
    bool knows_names;
    VEC(python_key) names; /* of the globals and attributes that it uses */
};

/* Zeroed but for `python` and `task`, it is ready. */
struct chain_reader {
    struct python_reader *python;
    struct task_offsets task;
    VEC(struct chain_code *) codes;
    struct map code_by_identity; /* counted from 1 */
};

struct chain_frame {
    struct python_frame frame;
    struct chain_code *code;
    stack_id named; /* a stack of this frame alone */
    uint64_t globals;
    /* Among the chain's slots: its variables, and then its values, but for the one that it awaits.
     */
    size_t first_slot, slot_count;
};

/* Parts of the program's memory, and a hash of what they held. */
struct evidence_of_task {
    VEC(struct iovec) parts;
    uint64_t hash;
    uint64_t hash_of_ends; /* of the first two parts and the last two */
};

enum chain_state {
    CHAIN_BROKEN, /* it changed while it was read, or is not made of Python's own coroutines */
    CHAIN_READY,
    CHAIN_WAITING,
    CHAIN_RUNNING, /* it then has no frames */
    CHAIN_FINISHED,
};

struct chain {
    enum chain_state state;
    struct chain_frame frames[CHAIN_DEPTH_MAX]; /* outermost first */
    size_t depth;
    struct python_words slots;
    uint64_t future;   /* that it waits for, or did until it became ready; or 0 */
    bool is_timed;     /* by wait_for, in the versions in which that makes a task of its own */
    uint64_t identity; /* tells the task from one that had its address before */
    uint64_t position; /* changes whenever the task has run */
    struct evidence_of_task evidence;
    struct buffer seen; /* what the evidence held */
};

void chain_read(struct chain_reader *reader, uint64_t task, struct chain *chain);
/* The frame of a generator that has yielded, which is no part of the chain but is kept among its
 * slots. False if it is no such generator. */
bool chain_read_aside(struct chain_reader *reader, uint64_t generator, struct chain *chain,
                      struct chain_frame *frame);
bool chain_evidence_holds(const struct python_memory *memory,
                          const struct evidence_of_task *evidence);
/* Reads only the task, its innermost frame and its future. That misses a new wait which has the
 * same of all three. */
bool chain_ends_hold(const struct python_memory *memory, const struct evidence_of_task *evidence);
/* Whether the task only does the waiting of another's wait_for, of whose chain it is a part. */
bool chain_is_helper(struct chain_reader *reader, uint64_t task);
/* Whether the function has that qualified name. */
bool chain_function_is(struct chain_reader *reader, uint64_t function, const char *name);
void chain_free(struct chain *chain);

/* The value of a frame's variable, by its number or its name. */
uint64_t chain_slot(struct chain_reader *reader, const struct chain *chain,
                    const struct chain_frame *frame, size_t number);
uint64_t chain_variable(struct chain_reader *reader, const struct chain *chain,
                        const struct chain_frame *frame, const char *name);
/* The same in a frame of a thread's stack. */
uint64_t chain_variable_of_running(struct chain_reader *reader, const struct python_frame *frame,
                                   const char *name);
/* Whether it is in that file of asyncio itself, such as "locks.py". */
bool chain_frame_is_in(const struct chain_frame *frame, const char *file);
/* Fills in the code's `names`. */
void chain_learn_names(struct chain_reader *reader, struct chain_code *code);

/* To be called whenever `python` forgets, and at the end. */
void chain_reader_forget(struct chain_reader *reader);

#endif
