/* Makes up the memory of an interpreter, object by object, as one version of CPython lays it out.
 * An address is an offset in `memory`. */
#ifndef WW_TESTS_FUZZ_PYTHON_HEAP_H
#define WW_TESTS_FUZZ_PYTHON_HEAP_H

#include "record/python/python_objects.h"

#define MEMORY_BYTES 32768

static uint8_t memory[MEMORY_BYTES];
static size_t memory_used;
static struct python_layout layout;

static inline void put(uint64_t address, uint64_t word)
{
    memcpy(memory + address, &word, sizeof word);
}

static inline uint64_t allocate(size_t size)
{
    const uint64_t address = memory_used;
    memory_used += (size + 15) / 16 * 16;
    if (memory_used > MEMORY_BYTES)
        abort();
    return address;
}

static inline uint64_t new_bare(const void *bytes, size_t size)
{
    const uint64_t address = allocate(size);
    memcpy(memory + address, bytes, size);
    return address;
}

static inline uint64_t new_object(uint64_t type, size_t size)
{
    const uint64_t address = allocate(size);
    put(address + PYTHON_OBJECT_REFERENCES, 1);
    put(address + PYTHON_OBJECT_TYPE, type);
    return address;
}

/* Its instances have their dict right after their head. */
static inline uint64_t new_type(const char *name, size_t size)
{
    enum {
        NAME = 24,
        FLAGS = 168,
        DICT_OFFSET = 288,
        BYTES = 296,
        IS_READY = 1 << 12
    };
    const uint64_t type = allocate(BYTES);
    put(type + NAME, new_bare(name, strlen(name) + 1));
    put(type + PYTHON_TYPE_SIZE, size);
    put(type + FLAGS, IS_READY);
    put(type + DICT_OFFSET, size == 24 ? 16 : 0);
    return type;
}

static inline uint64_t new_sized(enum python_symbol type, size_t length, size_t start,
                                 const void *bytes, size_t size)
{
    const uint64_t object = new_object(layout.addresses[type], start + size);
    put(object + PYTHON_OBJECT_LENGTH, length);
    memcpy(memory + object + start, bytes, size);
    return object;
}

static inline uint64_t new_text(const char *text)
{
    enum {
        COMPACT_ASCII = 0x64
    };
    const uint64_t object =
        new_sized(PYTHON_TEXT_TYPE, strlen(text), layout.offsets.ascii_data, text, strlen(text));
    memory[object + PYTHON_TEXT_STATE] = COMPACT_ASCII;
    return object;
}

static inline uint64_t new_bytes(const uint8_t *bytes, size_t size)
{
    return new_sized(PYTHON_BYTES_TYPE, size, PYTHON_BYTES_DATA, bytes, size);
}

static inline uint64_t new_int(uint32_t value)
{
    return new_sized(PYTHON_INT_TYPE, layout.offsets.minor >= 12 ? 8 : 1, 24, &value, sizeof value);
}

#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__}))

static inline uint64_t new_tuple(const uint64_t *items, size_t count)
{
    return new_sized(PYTHON_TUPLE_TYPE, count, layout.offsets.tuple_items, items,
                     count * sizeof *items);
}

/* `words` are keys and values in turn. */
static inline uint64_t new_dict(const uint64_t *words, size_t count)
{
    const bool is_old = layout.offsets.minor == 10;
    const uint64_t keys = allocate(48 + count * 12);
    put(keys + 8, is_old ? 8 : 0x010303); /* eight indexes, and keys that are strings */
    put(keys + (is_old ? 32 : 24), count / 2);
    for (size_t i = 0; i < count; i++)
        put(keys + (is_old ? 56 + i / 2 * 24 + i % 2 * 8 : 40 + i * 8), words[i]);
    const uint64_t dict = new_object(layout.addresses[PYTHON_DICT_TYPE], 48);
    put(dict + PYTHON_DICT_COUNT, count / 2);
    put(dict + 32, keys);
    return dict;
}

/* An object whose third word is `member`, such as an instance with its dict. */
static inline uint64_t new_holder(uint64_t type, uint64_t member)
{
    const uint64_t object = new_object(type, 32);
    put(object + 16, member);
    return object;
}

static inline uint64_t new_instance(const char *class, const uint64_t *words, size_t count)
{
    return new_holder(new_type(class, 24), new_dict(words, count));
}

/* Its fifth instruction is on line 45. */
static inline uint64_t new_code(const char *name, uint64_t file, uint64_t variables)
{
    static const uint8_t LINES[] = {0x80, 0, 0xd8, 0, 0, 0xe8, 0x42, 1, 0xf7, 2, 0, 0, 0};
    static const uint8_t OLD_LINES[] = {8, 2, 8, 33};
    const struct python_offsets *at = &layout.offsets;
    const uint64_t code = new_object(layout.addresses[PYTHON_CODE_TYPE], 224);
    put(code + PYTHON_OBJECT_LENGTH, 8);
    memory[code + at->code_arguments] = 1;
    memory[code + at->code_first_line] = 10;
    put(code + at->code_name, new_text(name));
    put(code + at->code_file, file);
    put(code + at->code_variables, variables);
    put(code + at->code_lines, python_has_frame_objects(at) ? new_bytes(OLD_LINES, sizeof OLD_LINES)
                                                            : new_bytes(LINES, sizeof LINES));
    return code;
}

/* A frame of code that has one variable, at its fifth instruction. */
static inline void put_frame(uint64_t frame, uint64_t code, const uint64_t *slots, size_t count)
{
    const struct python_offsets *at = &layout.offsets;
    const bool is_old = python_has_frame_objects(at);
    put(frame + at->frame_code, code);
    put(frame + at->frame_instruction, is_old ? 4 : code + at->code_instructions + 8);
    put(frame + at->frame_top,
        at->minor >= 14 ? frame + at->frame_slots + count * sizeof *slots : count - is_old);
    memcpy(memory + frame + at->frame_slots, slots, count * sizeof *slots);
}

static inline uint64_t new_coroutine(uint64_t code, const uint64_t *slots, size_t count)
{
    const struct python_offsets *at = &layout.offsets;
    const size_t frame_bytes = at->frame_slots + count * sizeof *slots;
    const bool is_apart = python_has_frame_objects(at);
    const uint64_t coroutine = new_object(layout.addresses[PYTHON_COROUTINE_TYPE],
                                          is_apart ? 64 : at->generator_frame + frame_bytes);
    const uint64_t frame = is_apart ? allocate(frame_bytes) : coroutine + at->generator_frame;
    if (is_apart)
        put(coroutine + at->generator_frame, frame);
    put_frame(frame, code, slots, count);
    memory[(is_apart ? frame : coroutine) + at->generator_state] = (uint8_t)(at->state_created + 1);
    return coroutine;
}

static inline void begin_heap(const struct python_offsets *offsets)
{
    memset(memory, 0, sizeof memory);
    memory_used = 16;
    layout = (struct python_layout){.offsets = *offsets};
    for (enum python_symbol symbol = 0; symbol < PYTHON_SYMBOL_COUNT; symbol++)
        layout.addresses[symbol] = new_type("builtin", 0);
}

#endif
