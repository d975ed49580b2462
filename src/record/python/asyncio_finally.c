#include "record/python/asyncio_finally.h"

/* An expression such as `self.state.lock.release` is within so many instructions, with caches. */
#define HANDLER_INSTRUCTIONS 48
#define NESTING_MAX 8
#define PATH_STEPS_MAX 2
#define CANDIDATES_MAX 96

struct handler {
    int64_t first; /* instruction */
    size_t count;
};

/* Six bits a byte, the highest first. */
static int64_t read_number(const struct buffer *table, size_t *at)
{
    uint32_t number = 0;
    for (bool has_more = true; has_more && *at < table->count; (*at)++) {
        number = number << 6 | (table->items[*at] & 0x3f);
        has_more = table->items[*at] & 0x40;
    }
    return number;
}

/* An entry of the table of exceptions gives a run of instructions and the place of its handler. */
struct entry {
    int64_t first, count, handler;
};

static bool find_entry(const struct buffer *table, int64_t instruction, struct entry *entry)
{
    for (size_t at = 0; at < table->count;) {
        entry->first = read_number(table, &at);
        entry->count = read_number(table, &at);
        entry->handler = read_number(table, &at);
        read_number(table, &at);
        if (instruction >= entry->first && instruction < entry->first + entry->count)
            return true;
    }
    return false;
}

/* From the innermost outwards. A handler is itself covered by the next. */
static size_t handlers_by_table(const struct python_memory *memory, const struct chain_frame *frame,
                                struct handler *handlers)
{
    enum {
        CODE_EXCEPTIONS = 40
    };
    struct buffer table = {0};
    python_read_bytes(memory, python_word_at(frame->code->head, CODE_EXCEPTIONS), &table);
    size_t count = 0;
    struct entry entry;
    bool is_covered = find_entry(&table, frame->frame.instruction, &entry);
    while (is_covered && count < NESTING_MAX) {
        const int64_t first = entry.handler;
        is_covered = find_entry(&table, first, &entry);
        /* One that is written in the source has an entry of its own. The rest only clean up. */
        if (is_covered && entry.first == first)
            handlers[count++] = (struct handler){first, (size_t)entry.count};
        else
            handlers[count++] = (struct handler){first, 0};
    }
    VEC_FREE(&table);
    return count;
}

/* In 3.10 a frame has a stack of the blocks that it is in, and the code does not say where a
 * handler ends. */
static size_t handlers_by_blocks(const struct python_memory *memory,
                                 const struct chain_frame *frame, struct handler *handlers)
{
    enum {
        FRAME_BLOCK_COUNT = 104,
        LIKELY_INSTRUCTIONS = 8
    };
    struct {
        int32_t count, state;
        struct {
            int32_t kind, handler, level;
        } items[NESTING_MAX];
    } blocks;
    if (!python_read(memory, frame->frame.address + FRAME_BLOCK_COUNT, &blocks, sizeof blocks))
        return 0;
    const size_t count = (size_t)CLAMP(blocks.count, 0, NESTING_MAX);
    for (size_t i = 0; i < count; i++)
        handlers[i] = (struct handler){blocks.items[i].handler, LIKELY_INSTRUCTIONS};
    return count;
}

static bool calls_method(const struct python_memory *memory, const struct chain_frame *frame,
                         struct handler handler, size_t name)
{
    const struct python_offsets *offsets = &memory->layout.offsets;
    const uint64_t code =
        python_has_frame_objects(offsets)
            ? python_word_at(frame->code->head, offsets->code_instructions) + PYTHON_BYTES_DATA
            : frame->frame.code + offsets->code_instructions;
    struct {
        uint8_t operation, argument;
    } instructions[HANDLER_INSTRUCTIONS];
    const size_t count = MIN(handler.count, HANDLER_INSTRUCTIONS);
    /* From 3.12 on, the lowest bit says that the attribute is a method. */
    const size_t argument = offsets->minor >= 12 ? name * 2 + 1 : name;
    if (!count || !python_read_some(memory, code + (uint64_t)handler.first * sizeof *instructions,
                                    instructions, count * sizeof *instructions))
        return false;
    for (size_t i = 0; i < count; i++)
        if (instructions[i].operation && instructions[i].argument == argument)
            return true;
    return false;
}

static bool is_inside_release(struct chain_reader *reader, const struct chain_frame *frame)
{
    const struct python_memory *memory = &reader->python->objects.memory;
    const python_key release = python_key_of("release");
    chain_learn_names(reader, frame->code);
    size_t name = 0;
    while (name < frame->code->names.count && frame->code->names.items[name] != release)
        name++;
    if (name == frame->code->names.count)
        return false;
    struct handler handlers[NESTING_MAX];
    const size_t count = python_has_frame_objects(&memory->layout.offsets)
                             ? handlers_by_blocks(memory, frame, handlers)
                             : handlers_by_table(memory, frame, handlers);
    for (size_t i = 0; i < count; i++)
        if (calls_method(memory, frame, handlers[i], name))
            return true;
    return false;
}

static bool is_repeat(const struct python_words *candidates, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (candidates->items[i] == candidates->items[index])
            return true;
    return false;
}

uint64_t finally_releases(struct chain_reader *reader, const struct chain *chain,
                          const struct chain_frame *frame, const char *const *types)
{
    struct python_objects *objects = &reader->python->objects;
    const struct chain_code *code = frame->code;
    if (!is_inside_release(reader, frame))
        return 0;
    struct python_words candidates = {0};
    for (size_t i = 0; i < code->variables.count; i++)
        VEC_PUSH(&candidates, chain_slot(reader, chain, frame, i));
    python_dict_items(objects, frame->globals, code->names.items, code->names.count, &candidates);
    uint64_t lock = 0;
    size_t lock_count = 0;
    for (size_t steps = 0, done = 0; steps <= PATH_STEPS_MAX; steps++) {
        for (const size_t end = MIN(candidates.count, CANDIDATES_MAX); done < end; done++) {
            const uint64_t candidate = candidates.items[done];
            if (is_repeat(&candidates, done))
                continue;
            if (python_is(objects, candidate, types)) {
                lock = candidate;
                lock_count++;
            } else if (steps < PATH_STEPS_MAX) {
                python_attributes(objects, candidate, code->names.items, code->names.count,
                                  &candidates);
            }
        }
    }
    VEC_FREE(&candidates);
    return lock_count == 1 ? lock : 0;
}
