/* Gives a frame of Python its function, file and line. */
#ifndef WW_RECORD_PYTHON_CODE_H
#define WW_RECORD_PYTHON_CODE_H

#include "record/python/python_objects.h"
#include "symbols/symbols.h"

/* One interpreter. It is ready with its caches zeroed. */
struct python_reader {
    struct python_objects objects;
    struct trace *trace;
    struct symbols *symbols;
    struct map known_frames;    /* stacks of one frame, by a hash of their code and place */
    struct map qualified_names; /* in 3.10, by a hash of the code */
};

/* What tells one frame from another. */
struct python_frame {
    uint64_t address, code;
    int64_t instruction; /* its index in the code; -1 in a frame that has not begun to run */
};

/* `bytes` are a copy of the first PYTHON_FRAME_BYTES at that address. */
struct python_frame python_frame_from(const struct python_offsets *offsets, uint64_t address,
                                      const uint8_t *bytes);
/* A stack of that one frame, given a copy of its code object's head; 0 if that is no good. */
stack_id python_name_frame(struct python_reader *reader, const struct python_frame *frame,
                           const uint8_t code[PYTHON_CODE_BYTES]);
/* Empties the caches, since memory is reused. Its owner calls it now and then, and at the end. */
void python_reader_forget(struct python_reader *reader);

#endif
