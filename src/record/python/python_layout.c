#include "record/python/python_layout.h"

#include <string.h>
#include <unistd.h>

#include "model/runtimes/python.h"
#include "symbols/imports.h"

#define FIRST_MINOR_VERSION 10
#define LAST_MINOR_VERSION (FIRST_MINOR_VERSION + PYTHON_VERSION_COUNT - 1)
/* From this version on, the state begins with a description of itself, for debuggers. */
#define DESCRIBED_MINOR_VERSION 13
/* Structures may still change between the releases that come before a final one. */
#define RELEASE_FINAL 0xf
#define DESCRIPTION_WORDS 128

// clang-format off
const struct python_offsets PYTHON_VERSIONS[] = {
    {10, .main_interpreter = 40, .first_thread = 8, .modules = 856, .collecting = 816,
     .gil_holder = 360, .thread_handle = 176, .thread_frame = 24,
     .frame_code = 32, .frame_caller = 24, .frame_instruction = 96, .frame_globals = 48,
     .frame_top = 80, .frame_slots = 352,
     .code_file = 104, .code_name = 112, .code_lines = 120, .code_first_line = 40,
     .code_instructions = 48, .code_arguments = 16, .code_names = 64, .code_variables = 72,
     .generator_name = 48, .generator_frame = 16, .generator_state = 108,
     .state_created = -2, .state_running = 0,
     .ascii_data = 48, .text_data = 72, .tuple_items = 24, .type_shared_keys = 872},
    {11, .main_interpreter = 48, .first_thread = 16, .modules = 888, .collecting = 848,
     .gil_holder = 368, .thread_handle = 152, .thread_tid = 160, .thread_frame = 56,
     .has_c_frame = true, .c_frame_frame = 8,
     .frame_code = 32, .frame_caller = 48, .frame_instruction = 56, .frame_globals = 8,
     .frame_owner = 69, .frame_top = 64, .frame_slots = 72,
     .code_file = 112, .code_name = 128, .code_lines = 136, .code_first_line = 72,
     .code_instructions = 184, .code_arguments = 56, .code_names = 32, .code_variables = 96,
     .generator_name = 40, .generator_frame = 80, .generator_state = 75,
     .state_created = -2, .state_running = 0,
     .ascii_data = 48, .text_data = 72, .tuple_items = 24, .type_shared_keys = 872},
    {12, .main_interpreter = 48, .first_thread = 72, .modules = 944, .collecting = 312,
     .gil_holder = 1048, .thread_handle = 136, .thread_tid = 144, .thread_frame = 56,
     .has_c_frame = true, .c_frame_frame = 0,
     .frame_code = 0, .frame_caller = 8, .frame_instruction = 56, .frame_globals = 24,
     .frame_owner = 70, .frame_top = 64, .frame_slots = 72,
     .code_file = 112, .code_name = 128, .code_lines = 136, .code_first_line = 68,
     .code_instructions = 192, .code_arguments = 52, .code_names = 32, .code_variables = 96,
     .generator_name = 32, .generator_frame = 72, .generator_state = 67,
     .state_created = -2, .state_running = 0,
     .ascii_data = 40, .text_data = 56, .tuple_items = 24, .type_shared_keys = 880},
    {13, .frame_globals = 24, .frame_top = 64, .code_names = 32, .generator_name = 32,
     .generator_frame = 72, .generator_state = 67, .state_created = -3, .state_running = 0},
    {14, .frame_globals = 24, .code_names = 32, .generator_name = 32,
     .state_created = -3, .state_running = 0},
    {15, .frame_globals = 24, .code_names = 32, .generator_name = 32,
     .state_created = 0, .state_running = 4},
};

/* _Py_DebugOffsets is a row of words, in one part for each structure. Each version adds words in
 * the middle, so these say which word is which. The parts that are listed by their first word,
 * which is the structure's size, have kept their order. */
static const struct description_shape {
    uint8_t collector, modules, gil_holder;
    uint8_t thread, thread_handle;
    uint8_t frame, code, object, type, tuple, text, collection;
    uint8_t generator; /* 0 if it is not described */
} DESCRIPTION_SHAPES[] = {
    {10, 11, 18, 19, 24, 28, 34, 44, 46, 50, 67, 71, 0},
    {11, 12, 19, 22, 27, 31, 39, 50, 52, 56, 77, 81, 83},
    {11, 12, 19, 22, 30, 39, 47, 58, 60, 68, 89, 94, 99},
};

static const char *const SYMBOL_NAMES[PYTHON_SYMBOL_COUNT] = {
    PYTHON_STATE_SYMBOL, "_Py_NoneStruct", "PyCode_Type", "PyUnicode_Type", "PyBytes_Type",
    "PyLong_Type", "PyTuple_Type", "PyList_Type", "PySet_Type", "PyDict_Type", "PyModule_Type",
    "PyFunction_Type", "PyMethod_Type", "PyCell_Type", "PyGen_Type", "PyCoro_Type",
    "PyAsyncGen_Type",
};
// clang-format on

/* The words with which every description begins. */
enum description_word {
    WORD_VERSION = 1,
    WORD_FREE_THREADED,
    WORD_FIRST_INTERPRETER = 5,
    WORD_FIRST_THREAD = 9,
};

/* 0 if the module does not define it. */
static uint64_t exported(const struct module *module, const char *wanted)
{
    return imports_exported(module, wanted).address;
}

static bool read_constant(const struct module *module, uint64_t address, void *bytes, size_t size)
{
    VEC_EACH (segment, &module->segments)
        if (address && address - segment->p_vaddr < segment->p_filesz)
            return pread(module->fd, bytes, size,
                         (off_t)(address - segment->p_vaddr + segment->p_offset)) == (ssize_t)size;
    return false;
}

static uint64_t constant_word(const struct module *module, uint64_t address)
{
    uint64_t word = 0;
    return read_constant(module, address, &word, sizeof word) ? word : 0;
}

bool python_layout_section(const struct module *module, const char *name, void *bytes, size_t size)
{
    size_t names = 0;
    GElf_Shdr head;
    if (!module->elf || elf_getshdrstrndx(module->elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
        const char *own =
            gelf_getshdr(section, &head) ? elf_strptr(module->elf, names, head.sh_name) : NULL;
        if (own && strcmp(own, name) == 0)
            return head.sh_size >= size && read_constant(module, head.sh_addr, bytes, size);
    }
    return false;
}

/* As 0x030b02f0 for 3.11.2. That symbol came with 3.11, and the other with 3.10. */
static uint64_t version_of(const struct module *module)
{
    const uint64_t version = constant_word(module, exported(module, "Py_Version"));
    return version || !exported(module, "Py_NewRef") ? version : 0x030a00f0;
}

static void take_frames(const uint64_t *words, const struct description_shape *shape,
                        struct python_offsets *offsets)
{
    const uint64_t *frame = words + shape->frame;
    offsets->frame_caller = (uint16_t)frame[1];
    offsets->frame_code = (uint16_t)frame[2];
    offsets->frame_instruction = (uint16_t)frame[3];
    offsets->frame_slots = (uint16_t)frame[4];
    offsets->frame_owner = (uint16_t)frame[5];
    if (shape->generator) {
        offsets->frame_top = (uint16_t)frame[6];
        offsets->generator_frame = (uint16_t)words[shape->generator + 2];
        offsets->generator_state = (uint16_t)words[shape->generator + 3];
    }
    const uint64_t *code = words + shape->code;
    offsets->code_file = (uint16_t)code[1];
    offsets->code_name = (uint16_t)code[3];
    offsets->code_lines = (uint16_t)code[4];
    offsets->code_first_line = (uint16_t)code[5];
    offsets->code_arguments = (uint16_t)code[6];
    offsets->code_variables = (uint16_t)code[7];
    offsets->code_instructions = (uint16_t)code[9];
}

/* If a description had another shape, these well-known offsets would not be where they are sought.
 */
static bool has_shape(const uint64_t *words, const struct description_shape *shape)
{
    return words[shape->thread + 2] == PYTHON_THREAD_NEXT &&
           words[shape->thread + 3] == PYTHON_THREAD_INTERPRETER &&
           words[shape->object + 1] == PYTHON_OBJECT_TYPE &&
           words[shape->tuple + 2] == PYTHON_OBJECT_LENGTH &&
           words[shape->text + 1] == PYTHON_TEXT_STATE &&
           words[shape->text + 2] == PYTHON_OBJECT_LENGTH;
}

static bool read_description(const struct module *module, uint64_t version,
                             struct python_layout *layout)
{
    /* A class has tables of its methods after those of any type, and then three names. */
    enum {
        CLASS_BYTES_BEFORE_KEYS = 464,
        UTF8_COPY_BYTES = 16
    };
    struct python_offsets *offsets = &layout->offsets;
    const struct description_shape *shape =
        &DESCRIPTION_SHAPES[offsets->minor - DESCRIBED_MINOR_VERSION];
    uint64_t words[DESCRIPTION_WORDS];
    if (!read_constant(module, layout->addresses[PYTHON_STATE], words, sizeof words) ||
        memcmp(words, "xdebugpy", sizeof *words) != 0)
        return false;
    if (words[WORD_VERSION] != version || words[WORD_FREE_THREADED] || !has_shape(words, shape))
        return false;
    offsets->main_interpreter = (uint16_t)(words[WORD_FIRST_INTERPRETER] + sizeof(uint64_t));
    offsets->first_thread = (uint32_t)words[WORD_FIRST_THREAD];
    offsets->modules = (uint32_t)words[shape->modules];
    offsets->collecting = (uint32_t)(words[shape->collector] + words[shape->collection + 1]);
    offsets->gil_holder = (uint32_t)words[shape->gil_holder];
    offsets->thread_frame = (uint16_t)words[shape->thread + 4];
    offsets->thread_handle = (uint16_t)words[shape->thread_handle];
    offsets->thread_tid = (uint16_t)words[shape->thread_handle + 1];
    offsets->ascii_data = (uint16_t)words[shape->text + 3];
    offsets->text_data = offsets->ascii_data + UTF8_COPY_BYTES;
    offsets->tuple_items = (uint16_t)words[shape->tuple + 1];
    offsets->type_shared_keys = (uint16_t)(words[shape->type] + CLASS_BYTES_BEFORE_KEYS);
    take_frames(words, shape, offsets);
    return true;
}

static bool are_words_within(const uint16_t *offsets, size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++)
        if (offsets[i] + sizeof(uint64_t) > size)
            return false;
    return true;
}

static bool fits_what_is_read(const struct python_offsets *at)
{
    const uint16_t thread[] = {at->thread_handle, at->thread_tid, at->thread_frame};
    const uint16_t frame[] = {at->frame_code, at->frame_caller, at->frame_instruction,
                              at->frame_owner, at->frame_top};
    const uint16_t code[] = {at->code_file,       at->code_name,      at->code_lines,
                             at->code_first_line, at->code_arguments, at->code_variables};
    const uint16_t small[] = {at->generator_frame, at->generator_state, at->ascii_data,
                              at->text_data, at->tuple_items};
    return are_words_within(thread, COUNT_OF(thread), PYTHON_THREAD_BYTES) &&
           are_words_within(frame, COUNT_OF(frame), PYTHON_FRAME_BYTES) &&
           are_words_within(code, COUNT_OF(code), PYTHON_CODE_BYTES) &&
           are_words_within(small, COUNT_OF(small), PYTHON_CODE_BYTES);
}

/* Each type says how large its objects are. A build whose objects have a longer head, or members
 * that are not expected, fails here. */
static bool agrees_with_types(const struct module *module, const struct python_layout *layout)
{
    const struct python_offsets *offsets = &layout->offsets;
    const uint64_t *types = layout->addresses;
    const uint64_t tuple = constant_word(module, types[PYTHON_TUPLE_TYPE] + PYTHON_TYPE_SIZE);
    const uint64_t text = constant_word(module, types[PYTHON_TEXT_TYPE] + PYTHON_TYPE_SIZE);
    if (tuple != offsets->tuple_items || text != offsets->text_data + sizeof(uint64_t))
        return false;
    if (python_has_frame_objects(offsets))
        return constant_word(module, exported(module, "PyFrame_Type") + PYTHON_TYPE_SIZE) ==
               offsets->frame_slots + sizeof(uint64_t);
    return constant_word(module, types[PYTHON_CODE_TYPE] + PYTHON_TYPE_SIZE) ==
           offsets->code_instructions;
}

enum python_support python_layout_find(struct module *module, struct python_layout *layout)
{
    if (!module->elf || !exported(module, SYMBOL_NAMES[PYTHON_CODE_TYPE]))
        return PYTHON_ABSENT;
    for (enum python_symbol symbol = 0; symbol < PYTHON_SYMBOL_COUNT; symbol++)
        if (!(layout->addresses[symbol] = exported(module, SYMBOL_NAMES[symbol])))
            return PYTHON_UNKNOWN;
    const uint64_t version = version_of(module);
    const uint64_t minor = version >> 16 & UINT8_MAX;
    const bool is_described = minor >= DESCRIBED_MINOR_VERSION;
    const bool is_final_release = (version >> 4 & RELEASE_FINAL) == RELEASE_FINAL;
    const bool is_known_version =
        version >> 24 == 3 && minor >= FIRST_MINOR_VERSION && (is_final_release || is_described);
    if (gelf_getclass(module->elf) != ELFCLASS64 || !is_known_version)
        return PYTHON_UNKNOWN;
    /* A later version is read as the last one here, if it describes itself in the same way. */
    layout->offsets = PYTHON_VERSIONS[MIN(minor, LAST_MINOR_VERSION) - FIRST_MINOR_VERSION];
    layout->is_newer_than_known = minor > LAST_MINOR_VERSION;
    if (is_described && !read_description(module, version, layout))
        return PYTHON_UNKNOWN;
    return fits_what_is_read(&layout->offsets) && agrees_with_types(module, layout)
               ? PYTHON_KNOWN
               : PYTHON_UNKNOWN;
}

struct python_layout python_layout_at(struct python_layout layout, uint64_t bias)
{
    for (enum python_symbol symbol = 0; symbol < PYTHON_SYMBOL_COUNT; symbol++)
        layout.addresses[symbol] += bias;
    return layout;
}
