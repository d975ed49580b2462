/* Where a build of CPython keeps what leads to its frames. It is worked out from the file alone. */
#ifndef WW_RECORD_PYTHON_LAYOUT_H
#define WW_RECORD_PYTHON_LAYOUT_H

#include "symbols/module.h"

/* Offsets that are the same in every version that is understood. */
enum python_offset {
    PYTHON_OBJECT_TYPE = 8,
    PYTHON_OBJECT_LENGTH = 16,
    PYTHON_BYTES_DATA = 32,
    PYTHON_TEXT_STATE = 32,
    PYTHON_THREAD_NEXT = 8,
    PYTHON_THREAD_INTERPRETER = 16,
    PYTHON_FRAME_INSTRUCTION = 56,
    PYTHON_CODE_FILE = 112,
    PYTHON_CODE_NAME = 128,
    PYTHON_CODE_LINES = 136,
};

/* Offsets that depend on the version. */
struct python_offsets {
    uint16_t main_interpreter;
    uint16_t first_thread; /* the count of all the threads ever made lies just before it */
    uint16_t thread_tid, thread_frame;
    bool has_c_frame; /* `thread_frame` leads to a record on the C stack, and that to the frame */
    uint16_t c_frame_frame;
    uint16_t frame_code, frame_caller, frame_owner;
    uint16_t code_first_line, code_instructions;
    uint16_t ascii_data, text_data;
};

/* From 3.11 on. The first two members of the last are read from the interpreter's file. */
#define PYTHON_VERSION_COUNT 3
extern const struct python_offsets PYTHON_VERSIONS[PYTHON_VERSION_COUNT];

struct python_layout {
    uint64_t state, code_type, text_type, bytes_type; /* addresses */
    struct python_offsets offsets;
};

enum python_support {
    PYTHON_ABSENT,
    PYTHON_UNKNOWN, /* an interpreter, whose layout is not known */
    PYTHON_KNOWN,
};

/* The addresses are the module's own. */
enum python_support python_layout_find(struct module *module, struct python_layout *layout);
/* The same layout in a process that has the module at that bias. */
struct python_layout python_layout_at(struct python_layout layout, uint64_t bias);

#endif
