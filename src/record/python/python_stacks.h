/* Reads the Python frames of a thread from outside its process, which goes on running.
 *
 * Nothing that is read is trusted. Each object must have the type that is expected, and the frames
 * are walked twice. Only the outer ones on which both walks agree are kept, so a thread that calls
 * and returns meanwhile loses its innermost frames, and gains none that it did not have. */
#ifndef WW_RECORD_PYTHON_STACKS_H
#define WW_RECORD_PYTHON_STACKS_H

#include "record/python/python_layout.h"
#include "symbols/symbols.h"

/* One interpreter. It is ready with `known_frames` zeroed. */
struct python_reader {
    int32_t pid;
    struct python_layout layout;
    struct trace *trace;
    struct symbols *symbols;
    /* Stacks of one frame, by a hash of their code and place. Memory is reused, so whoever owns the
     * reader empties this now and then. */
    struct map known_frames;
};

/* What a thread's state says of itself. */
struct python_thread_state {
    uint64_t next, interpreter;
    int32_t tid; /* as its process sees it */
    uint64_t frame;
};

/* These two are false, with errno set, if the memory cannot be read. */
bool python_read(const struct python_reader *reader, uint64_t address, void *bytes, size_t size);
bool python_read_thread(const struct python_reader *reader, uint64_t address,
                        struct python_thread_state *state);
/* The raw stack of the thread at `address`, whose `state` has just been read; or 0. */
stack_id python_read_stack(struct python_reader *reader, uint64_t address,
                           const struct python_thread_state *state);

#endif
