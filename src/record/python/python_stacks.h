/* Reads the Python frames of a thread from outside its process, which goes on running.
 *
 * Nothing that is read is trusted. Each object must have the type that is expected, and the frames
 * are walked twice. Only the outer ones on which both walks agree are kept, so a thread that calls
 * and returns meanwhile loses its innermost frames, and gains none that it did not have. */
#ifndef WW_RECORD_PYTHON_STACKS_H
#define WW_RECORD_PYTHON_STACKS_H

#include "record/python/python_code.h"

/* What a thread's state says of itself. */
struct python_thread_state {
    uint64_t next, interpreter;
    uint64_t handle; /* its pthread_t */
    int32_t tid;     /* as its process sees it; 0 if that is unknown */
    uint64_t frame;
};

/* False, with errno set, if the memory cannot be read. */
bool python_read_thread(const struct python_memory *memory, uint64_t address,
                        struct python_thread_state *state);
/* The raw stack of the thread at `address`, whose `state` has just been read; or 0. If the thread
 * is collecting garbage, that is the frame PYTHON_COLLECTOR_NAME, inside the call of gc.collect if
 * there is one. */
stack_id python_read_stack(struct python_reader *reader, uint64_t address,
                           const struct python_thread_state *state);

/* Fills in the outermost frames of the thread at `address`, from the outside in. Returns how many.
 */
size_t python_read_outer_frames(const struct python_memory *memory, uint64_t address,
                                struct python_frame *frames, size_t count_max);

#endif
