/* Where a build of CPython keeps its threads, frames and objects. It is worked out from the file
 * alone. */
#ifndef WW_RECORD_PYTHON_LAYOUT_H
#define WW_RECORD_PYTHON_LAYOUT_H

#include "symbols/module.h"

/* Offsets that are the same in every version that is understood. */
enum python_offset {
    PYTHON_OBJECT_REFERENCES = 0,
    PYTHON_OBJECT_TYPE = 8,
    PYTHON_OBJECT_LENGTH = 16,
    PYTHON_BYTES_DATA = 32,
    PYTHON_TEXT_STATE = 32,
    PYTHON_TYPE_SIZE = 32,
    PYTHON_THREAD_NEXT = 8,
    PYTHON_THREAD_INTERPRETER = 16,
};

/* The offsets in a structure must lie within this many bytes, which are read at once. */
#define PYTHON_THREAD_BYTES 192
#define PYTHON_FRAME_BYTES 112
#define PYTHON_CODE_BYTES 144

/* Offsets that depend on the version. */
struct python_offsets {
    uint16_t minor; /* 12 for 3.12 */
    /* In the state of the runtime. */
    uint16_t main_interpreter;
    /* In that of an interpreter. The count of all the threads ever made lies just before the first
     * of them. Until 3.11 the GIL is the runtime's. The word that says whether it is held follows
     * its last holder. */
    uint32_t first_thread, modules, collecting, gil_holder;
    uint16_t thread_handle; /* its pthread_t */
    uint16_t thread_tid;    /* 0 in 3.10, where only the C library knows it */
    uint16_t thread_frame;
    bool has_c_frame; /* `thread_frame` leads to a record on the C stack, and that to the frame */
    uint16_t c_frame_frame;
    uint16_t frame_code, frame_caller, frame_instruction, frame_globals;
    uint16_t frame_owner; /* 0 in 3.10 */
    uint16_t frame_top;   /* tells where its stack of values ends */
    uint16_t frame_slots; /* its variables, and then that stack */
    uint16_t code_file, code_name, code_lines, code_first_line, code_instructions;
    uint16_t code_arguments, code_names, code_variables;
    uint16_t generator_name;
    /* In 3.10 a generator points to its frame, which has the state. Later ones hold both. */
    uint16_t generator_frame, generator_state;
    int8_t state_created, state_running; /* between them it is suspended, and above them finished */
    uint16_t ascii_data, text_data, tuple_items, type_shared_keys;
};

/* From 3.10 on. From 3.13 on, most of a row is replaced by what the interpreter says of itself. */
#define PYTHON_VERSION_COUNT 6
extern const struct python_offsets PYTHON_VERSIONS[PYTHON_VERSION_COUNT];

/* What the interpreter exports, and is known by its address. */
enum python_symbol {
    PYTHON_STATE,
    PYTHON_NONE,
    PYTHON_CODE_TYPE,
    PYTHON_TEXT_TYPE,
    PYTHON_BYTES_TYPE,
    PYTHON_INT_TYPE,
    PYTHON_TUPLE_TYPE,
    PYTHON_LIST_TYPE,
    PYTHON_SET_TYPE,
    PYTHON_DICT_TYPE,
    PYTHON_MODULE_TYPE,
    PYTHON_FUNCTION_TYPE,
    PYTHON_METHOD_TYPE,
    PYTHON_CELL_TYPE,
    PYTHON_GENERATOR_TYPE,
    PYTHON_COROUTINE_TYPE,
    PYTHON_ASYNC_GENERATOR_TYPE,
    PYTHON_SYMBOL_COUNT,
};

struct python_layout {
    uint64_t addresses[PYTHON_SYMBOL_COUNT];
    struct python_offsets offsets;
    bool is_newer_than_known; /* only what it describes itself can be relied on */
};

enum python_support {
    PYTHON_ABSENT,
    PYTHON_UNKNOWN, /* an interpreter, whose layout is not known or does not check out */
    PYTHON_KNOWN,
};

/* The addresses are the module's own. */
enum python_support python_layout_find(struct module *module, struct python_layout *layout);
/* The same layout in a process that has the module at that bias. */
struct python_layout python_layout_at(struct python_layout layout, uint64_t bias);
/* The first bytes of the module's section of that name. False if it has none so large. */
bool python_layout_section(const struct module *module, const char *name, void *bytes, size_t size);

/* In 3.10 a frame is an object of its own, and code has no qualified name. */
static inline bool python_has_frame_objects(const struct python_offsets *offsets)
{
    return offsets->minor == 10;
}

#endif
