/* The reader of CPython's frames. The sample stands for all of the interpreter's memory: a thread
 * with two frames, laid out as each version has them. */
#include <sys/uio.h>

#include "patch.h"
#include "record/python/python_stacks.h"

enum address {
    THREAD = 8,
    C_FRAME = 184,
    OUTER_FRAME = 200,
    INNER_FRAME = 280,
    CODE = 360,
    NAME = 576,
    FILE_NAME = 656,
    LINES = 760,
    MEMORY_BYTES = 1024,
};

/* The state of a compact string: with one ASCII byte for each character, or with two bytes. */
#define ASCII_TEXT 0x64
#define WIDE_TEXT 0x28

static uint8_t memory[MEMORY_BYTES];

/* This takes the place of the C library's. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t process_vm_readv(pid_t pid, const struct iovec *to, unsigned long to_count,
                         const struct iovec *from, unsigned long from_count, unsigned long flags)
{
    (void)pid, (void)to_count, (void)flags;
    size_t done = 0;
    for (const struct iovec *part = from; part < from + from_count; part++) {
        const uintptr_t address = (uintptr_t)part->iov_base;
        if (address > MEMORY_BYTES || part->iov_len > MEMORY_BYTES - address)
            return done ? (ssize_t)done : -1;
        memcpy((uint8_t *)to->iov_base + done, memory + address, part->iov_len);
        done += part->iov_len;
    }
    return (ssize_t)done;
}

static void put(size_t address, uint64_t word)
{
    memcpy(memory + address, &word, sizeof word);
}

static void put_object(size_t address, enum python_symbol type, uint64_t length)
{
    put(address + PYTHON_OBJECT_TYPE, type);
    put(address + PYTHON_OBJECT_LENGTH, length);
}

static void put_code(const struct python_offsets *offsets)
{
    static const uint8_t LINE_TABLE[] = {0x80, 0, 0xd8, 0, 0, 0xe8, 0x42, 1, 0xf7, 2, 0, 0, 0};
    put_object(CODE, PYTHON_CODE_TYPE, 8);
    put(CODE + offsets->code_first_line, 10);
    put(CODE + offsets->code_name, NAME);
    put(CODE + offsets->code_file, FILE_NAME);
    put(CODE + offsets->code_lines, LINES);
    put_object(NAME, PYTHON_TEXT_TYPE, strlen("serve"));
    put(NAME + PYTHON_TEXT_STATE, ASCII_TEXT);
    memcpy(memory + NAME + offsets->ascii_data, "serve", sizeof "serve");
    put_object(FILE_NAME, PYTHON_TEXT_TYPE, 4);
    put(FILE_NAME + PYTHON_TEXT_STATE, WIDE_TEXT);
    memcpy(memory + FILE_NAME + offsets->text_data, u"\u5e97.py", sizeof u"\u5e97.py");
    put_object(LINES, PYTHON_BYTES_TYPE, sizeof LINE_TABLE);
    memcpy(memory + LINES + PYTHON_BYTES_DATA, LINE_TABLE, sizeof LINE_TABLE);
}

static void make_sample(const struct python_offsets *offsets)
{
    memset(memory, 0, sizeof memory);
    put(THREAD + offsets->thread_frame, offsets->has_c_frame ? C_FRAME : INNER_FRAME);
    put(C_FRAME + offsets->c_frame_frame, INNER_FRAME);
    put(INNER_FRAME + offsets->frame_caller, OUTER_FRAME);
    put(INNER_FRAME + offsets->frame_code, CODE);
    put(OUTER_FRAME + offsets->frame_code, CODE);
    put(INNER_FRAME + offsets->frame_instruction, CODE + offsets->code_instructions + 8U);
    put(OUTER_FRAME + offsets->frame_instruction, CODE + offsets->code_instructions);
    put_code(offsets);
}

static void read_sample(const struct python_offsets *offsets, size_t input_size)
{
    struct trace trace = {0};
    trace_init(&trace);
    struct symbols symbols = {0};
    struct python_reader reader = {
        .objects.memory.layout.offsets = *offsets, .trace = &trace, .symbols = &symbols};
    for (enum python_symbol symbol = 0; symbol < PYTHON_SYMBOL_COUNT; symbol++)
        reader.objects.memory.layout.addresses[symbol] = symbol;
    struct python_thread_state state;
    struct event read = {.kind = EVENT_FRAMES};
    struct events named = {0};
    if (python_read_thread(&reader.objects.memory, THREAD, &state))
        read.stack = python_read_stack(&reader, THREAD, &state);
    symbols_resolve(&symbols, &trace, &read, 1, &named);
    patch_check_sample(input_size, &trace, VEC_LAST(&named)->stack, "serve \u5e97.py:45");
    VEC_FREE(&named);
    python_reader_forget(&reader);
    symbols_free(&symbols);
    trace_free(&trace);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    for (size_t version = 1; version <= 2; version++) {
        make_sample(&PYTHON_VERSIONS[version]);
        patch_sample(memory, sizeof memory, bytes, size);
        read_sample(&PYTHON_VERSIONS[version], size);
    }
    return 0;
}
