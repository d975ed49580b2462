#include "record/python/python_code.h"

#include "model/runtimes/python.h"

#define INSTRUCTION_BYTES 2
#define INSTRUCTIONS_MAX (1 << 24)
/* In a code object of 3.10. */
#define CODE_LOCAL_COUNT 28

struct python_frame python_frame_from(const struct python_offsets *offsets, uint64_t address,
                                      const uint8_t *bytes)
{
    const uint64_t code = python_untag(python_word_at(bytes, offsets->frame_code));
    const uint64_t place = python_word_at(bytes, offsets->frame_instruction);
    if (python_has_frame_objects(offsets))
        return (struct python_frame){address, code, (int32_t)place};
    return (struct python_frame){
        address, code, (int64_t)(place - code - offsets->code_instructions) / INSTRUCTION_BYTES};
}

/* Six bits a byte, least first, with the sign in the lowest of all. */
static int64_t read_signed(const uint8_t *at, const uint8_t *end)
{
    int64_t number = 0;
    for (int shift = 0; at < end && shift < 36; shift += 6) {
        number |= (int64_t)(*at & 0x3f) << shift;
        if (!(*at++ & 0x40))
            break;
    }
    return number & 1 ? -(number >> 1) : number >> 1;
}

/* Only the first byte of an entry has its top bit set. It holds the entry's form, which says how
 * the line changes, and how many instructions it covers. */
static uint32_t line_of(const uint8_t *table, size_t size, int64_t line, int64_t instruction)
{
    enum {
        FORM_SAME_LINE = 10, /* the next two add one and two */
        FORM_NO_COLUMNS = 13,
        FORM_LONG,
        FORM_NO_LINE
    };
    int64_t covered = 0;
    for (const uint8_t *at = table, *end = table + size; at < end; at++) {
        const int form = *at >> 3 & 0xf;
        if (!(*at & 0x80))
            continue;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += read_signed(at + 1, end);
        else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_SAME_LINE;
        covered += (*at & 7) + 1;
        if (instruction < covered)
            return form == FORM_NO_LINE || line < 0 ? 0 : (uint32_t)line;
    }
    return 0;
}

/* In 3.10 an entry is two bytes: how many bytes of code it covers, and how the line changes. */
static uint32_t line_in_pairs(const uint8_t *table, size_t size, int64_t line, int64_t instruction)
{
    enum {
        NO_LINE = INT8_MIN
    };
    int64_t covered = 0;
    for (size_t at = 0; at + 1 < size; at += 2) {
        const int8_t change = (int8_t)table[at + 1];
        line += change == NO_LINE ? 0 : change;
        covered += table[at];
        if (instruction * INSTRUCTION_BYTES < covered)
            return change == NO_LINE || line < 0 ? 0 : (uint32_t)line;
    }
    return 0;
}

static uint32_t read_line(const struct python_memory *memory, const uint8_t *code,
                          int64_t instruction)
{
    const struct python_offsets *offsets = &memory->layout.offsets;
    struct buffer table = {0};
    uint32_t line = 0;
    if (python_read_bytes(memory, python_word_at(code, offsets->code_lines), &table))
        line = (python_has_frame_objects(offsets) ? line_in_pairs : line_of)(
            (const uint8_t *)table.items, table.count,
            (int32_t)python_word_at(code, offsets->code_first_line), instruction);
    VEC_FREE(&table);
    return line;
}

static name_id read_name(struct python_reader *reader, uint64_t address)
{
    struct buffer text = {0};
    const name_id name = python_read_text(&reader->objects.memory, address, &text)
                             ? names_add(&reader->trace->names, text.items, text.count)
                             : 0;
    VEC_FREE(&text);
    return name;
}

/* In 3.10 only a function knows its class, and a frame does not know its function. So that is
 * sought in the class of the first argument, which has moved to a cell if an inner function uses
 * it. */
static name_id find_qualified_name(struct python_reader *reader, const struct python_frame *frame,
                                   const uint8_t *code)
{
    enum {
        CELLS_TRIED = 4
    };
    struct python_objects *objects = &reader->objects;
    const struct python_offsets *offsets = &objects->memory.layout.offsets;
    const uint64_t slots = frame->address + offsets->frame_slots;
    const python_key name = python_key_of_text(objects, python_word_at(code, offsets->code_name));
    if (!(uint32_t)python_word_at(code, offsets->code_arguments))
        return 0;
    const uint64_t first = python_read_word(&objects->memory, slots);
    uint64_t found = python_method_name(objects, first, name, frame->code);
    const uint64_t cells =
        slots + (uint32_t)python_word_at(code, CODE_LOCAL_COUNT) * sizeof(uint64_t);
    for (size_t i = 0; i < CELLS_TRIED && !first && !found; i++) {
        const uint64_t cell = python_read_word(&objects->memory, cells + i * sizeof(uint64_t));
        found = python_method_name(objects, python_uncell(objects, cell), name, frame->code);
    }
    return read_name(reader, found);
}

static name_id function_name(struct python_reader *reader, const struct python_frame *frame,
                             const uint8_t *code, uint64_t identity)
{
    const struct python_offsets *offsets = &reader->objects.memory.layout.offsets;
    name_id name = map_get(&reader->qualified_names, 0, identity);
    if (!name && python_has_frame_objects(offsets) &&
        (name = find_qualified_name(reader, frame, code)))
        map_put(&reader->qualified_names, 0, identity, name);
    return name ? name : read_name(reader, python_word_at(code, offsets->code_name));
}

stack_id python_name_frame(struct python_reader *reader, const struct python_frame *frame,
                           const uint8_t code[PYTHON_CODE_BYTES])
{
    const struct python_memory *memory = &reader->objects.memory;
    const struct python_offsets *offsets = &memory->layout.offsets;
    const uint64_t length = python_word_at(code, PYTHON_OBJECT_LENGTH);
    const int64_t last = python_has_frame_objects(offsets) ? INSTRUCTIONS_MAX
                                                           : (int64_t)MIN(length, INSTRUCTIONS_MAX);
    if (!python_head_is(memory, code, PYTHON_CODE_TYPE) || frame->instruction < -1 ||
        frame->instruction > last)
        return 0;
    const uint64_t parts[] = {frame->code,
                              length,
                              (uint32_t)python_word_at(code, offsets->code_first_line),
                              python_word_at(code, offsets->code_file),
                              python_word_at(code, offsets->code_name),
                              python_word_at(code, offsets->code_lines)};
    const uint64_t identity = map_hash(parts, sizeof parts);
    stack_id known = map_get(&reader->known_frames, (uint32_t)frame->instruction, identity);
    if (known)
        return known;
    const struct frame named = {.function = function_name(reader, frame, code, identity),
                                .module = names_intern(&reader->trace->names, PYTHON_FRAME_MODULE),
                                .file = read_name(reader, python_word_at(code, offsets->code_file)),
                                .line = read_line(memory, code, frame->instruction)};
    if (!named.function || !named.file)
        return 0;
    known = stacks_add(&reader->trace->stacks, &named);
    map_put(&reader->known_frames, (uint32_t)frame->instruction, identity, known);
    return known;
}

void python_reader_forget(struct python_reader *reader)
{
    python_objects_forget(&reader->objects);
    map_free(&reader->known_frames);
    map_free(&reader->qualified_names);
}
