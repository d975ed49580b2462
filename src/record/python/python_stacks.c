#include "record/python/python_stacks.h"

#include <string.h>
#include <sys/uio.h>

#include "base/buffer.h"
#include "model/runtimes/python.h"

/* A deeper stack loses its outer frames. */
#define DEPTH_MAX 128
#define PAGE_BYTES 4096
#define THREAD_BYTES 168
#define FRAME_BYTES 72
#define CODE_BYTES 144
#define INSTRUCTION_BYTES 2
#define TEXT_LENGTH_MAX 1024
#define LINE_TABLE_BYTES_MAX (1 << 20)
/* A frame with this owner only marks where C code called Python. */
#define OWNED_BY_C_STACK 3

struct walk {
    struct walked_frame {
        uint64_t address, code, instruction;
    } frames[DEPTH_MAX]; /* innermost first */
    size_t count;
};

static uint64_t word_at(const uint8_t *bytes, size_t offset)
{
    uint64_t word = 0;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

bool python_read(const struct python_reader *reader, uint64_t address, void *bytes, size_t size)
{
    return process_vm_readv(reader->pid, &(struct iovec){bytes, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

bool python_read_thread(const struct python_reader *reader, uint64_t address,
                        struct python_thread_state *state)
{
    const struct python_offsets *offsets = &reader->layout.offsets;
    uint8_t bytes[THREAD_BYTES];
    if (!python_read(reader, address, bytes, sizeof bytes))
        return false;
    *state = (struct python_thread_state){
        word_at(bytes, PYTHON_THREAD_NEXT), word_at(bytes, PYTHON_THREAD_INTERPRETER),
        (int32_t)word_at(bytes, offsets->thread_tid), word_at(bytes, offsets->thread_frame)};
    if (offsets->has_c_frame && !python_read(reader, state->frame + offsets->c_frame_frame,
                                             &state->frame, sizeof state->frame))
        state->frame = 0;
    return true;
}

/* Most frames lie just above their callers, so all from the start of the page is read at once. */
static bool walk_frames(const struct python_reader *reader, uint64_t address, struct walk *walk)
{
    const struct python_offsets *offsets = &reader->layout.offsets;
    uint8_t window[PAGE_BYTES + FRAME_BYTES];
    uint64_t low = 0;
    uint64_t last = 0; /* the highest address at which the window has a whole frame */
    walk->count = 0;
    for (size_t steps = 0; address && steps < DEPTH_MAX; steps++) {
        if (address < low || address > last) {
            low = address - address % PAGE_BYTES;
            last = address;
            if (!python_read(reader, low, window, last - low + FRAME_BYTES))
                return false;
        }
        const uint8_t *frame = window + (address - low);
        if (frame[offsets->frame_owner] != OWNED_BY_C_STACK)
            walk->frames[walk->count++] =
                (struct walked_frame){address, word_at(frame, offsets->frame_code),
                                      word_at(frame, PYTHON_FRAME_INSTRUCTION)};
        address = word_at(frame, offsets->frame_caller);
    }
    return true;
}

static void append_utf8(struct buffer *text, uint32_t character)
{
    static const uint8_t FIRST_BYTES[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    VEC_PUSH(text, (char)(FIRST_BYTES[more] | character >> 6 * more));
    while (more--)
        VEC_PUSH(text, (char)(0x80 | (character >> 6 * more & 0x3f)));
}

/* A string's characters follow its head, and have one, two or four bytes each. 0 if it is none. */
static name_id read_text(const struct python_reader *reader, uint64_t address)
{
    uint8_t head[PYTHON_TEXT_STATE + 1];
    uint8_t characters[TEXT_LENGTH_MAX * sizeof(uint32_t)];
    if (!python_read(reader, address, head, sizeof head))
        return 0;
    const uint64_t length = word_at(head, PYTHON_OBJECT_LENGTH);
    const size_t width = head[PYTHON_TEXT_STATE] >> 2 & 7;
    const bool is_compact = head[PYTHON_TEXT_STATE] >> 5 & 1;
    const bool is_ascii = head[PYTHON_TEXT_STATE] >> 6 & 1;
    address += is_ascii ? reader->layout.offsets.ascii_data : reader->layout.offsets.text_data;
    const bool is_text =
        word_at(head, PYTHON_OBJECT_TYPE) == reader->layout.text_type && is_compact;
    const bool fits = length && length <= TEXT_LENGTH_MAX;
    const bool has_valid_width = width && width <= sizeof(uint32_t);
    if (!is_text || !fits || !has_valid_width)
        return 0;
    if (!python_read(reader, address, characters, length * width))
        return 0;
    struct buffer text = {0};
    for (size_t i = 0; i < length; i++) {
        uint32_t character = 0;
        memcpy(&character, characters + i * width, width);
        append_utf8(&text, character);
    }
    const name_id name = names_add(&reader->trace->names, text.items, text.count);
    VEC_FREE(&text);
    return name;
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
static uint32_t line_of(const uint8_t *table, size_t size, int32_t first_line, int64_t instruction)
{
    enum {
        FORM_SAME_LINE = 10, /* the next two add one and two */
        FORM_NO_COLUMNS = 13,
        FORM_LONG,
        FORM_NO_LINE
    };
    int64_t line = first_line;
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

static uint32_t read_line(const struct python_reader *reader, const uint8_t *code,
                          int64_t instruction)
{
    const uint64_t address = word_at(code, PYTHON_CODE_LINES);
    uint8_t head[PYTHON_BYTES_DATA];
    if (!python_read(reader, address, head, sizeof head) ||
        word_at(head, PYTHON_OBJECT_TYPE) != reader->layout.bytes_type)
        return 0;
    const size_t size = MIN(word_at(head, PYTHON_OBJECT_LENGTH), LINE_TABLE_BYTES_MAX);
    const int32_t first_line = (int32_t)word_at(code, reader->layout.offsets.code_first_line);
    uint8_t *table = mem_alloc(size + 1, 1);
    const uint32_t line = python_read(reader, address + PYTHON_BYTES_DATA, table, size)
                              ? line_of(table, size, first_line, instruction)
                              : 0;
    free(table);
    return line;
}

/* A stack of that one frame, given a copy of its code object's head; 0 if that is no good. */
static stack_id name_frame(struct python_reader *reader, const struct walked_frame *walked,
                           const uint8_t *code)
{
    /* It is -1 in a frame that has not begun to run. */
    const int64_t instruction =
        (int64_t)(walked->instruction - walked->code - reader->layout.offsets.code_instructions) /
        INSTRUCTION_BYTES;
    if (word_at(code, PYTHON_OBJECT_TYPE) != reader->layout.code_type || instruction < -1 ||
        instruction > (int64_t)word_at(code, PYTHON_OBJECT_LENGTH))
        return 0;
    const uint64_t identity[] = {walked->instruction,
                                 word_at(code, PYTHON_OBJECT_LENGTH),
                                 word_at(code, reader->layout.offsets.code_first_line),
                                 word_at(code, PYTHON_CODE_FILE),
                                 word_at(code, PYTHON_CODE_NAME),
                                 word_at(code, PYTHON_CODE_LINES)};
    const uint64_t key = map_hash(identity, sizeof identity);
    stack_id known = map_get(&reader->known_frames, 0, key);
    if (known)
        return known;
    const struct frame frame = {.function = read_text(reader, word_at(code, PYTHON_CODE_NAME)),
                                .module = names_intern(&reader->trace->names, PYTHON_FRAME_MODULE),
                                .file = read_text(reader, word_at(code, PYTHON_CODE_FILE)),
                                .line = read_line(reader, code, instruction)};
    if (!frame.function || !frame.file)
        return 0;
    known = stacks_add(&reader->trace->stacks, &frame);
    map_put(&reader->known_frames, 0, key, known);
    return known;
}

/* Fills `named` from the outermost frame inwards, as far as they are good. Returns how many. */
static size_t name_frames(struct python_reader *reader, const struct walk *walk, stack_id *named)
{
    uint8_t codes[DEPTH_MAX][CODE_BYTES];
    struct iovec parts[DEPTH_MAX];
    for (size_t i = 0; i < walk->count; i++)
        parts[i] = (struct iovec){(void *)walk->frames[walk->count - 1 - i].code, CODE_BYTES};
    const ssize_t got = process_vm_readv(
        reader->pid, &(struct iovec){codes, walk->count * CODE_BYTES}, 1, parts, walk->count, 0);
    size_t count = 0;
    while (
        count < MIN((size_t)MAX(got, 0) / CODE_BYTES, walk->count) &&
        (named[count] = name_frame(reader, &walk->frames[walk->count - 1 - count], codes[count])))
        count++;
    return count;
}

/* Counts from the outermost. A frame that has moved on has left the call that it was in. */
static size_t count_agreed(const struct walk *first, const struct walk *second)
{
    size_t count = 0;
    while (count < MIN(first->count, second->count)) {
        const struct walked_frame *a = &first->frames[first->count - 1 - count];
        const struct walked_frame *b = &second->frames[second->count - 1 - count];
        if (a->address != b->address || a->code != b->code)
            break;
        count++;
        if (a->instruction != b->instruction)
            break;
    }
    return count;
}

stack_id python_read_stack(struct python_reader *reader, uint64_t address,
                           const struct python_thread_state *state)
{
    struct walk first;
    struct walk second;
    struct python_thread_state again;
    stack_id named[DEPTH_MAX];
    if (!walk_frames(reader, state->frame, &first) || !first.count)
        return 0;
    const size_t good = name_frames(reader, &first, named);
    if (!python_read_thread(reader, address, &again) || again.tid != state->tid ||
        !walk_frames(reader, again.frame, &second))
        return 0;
    stack_id stack = 0;
    for (size_t i = 0, count = MIN(good, count_agreed(&first, &second)); i < count; i++) {
        /* The interpreter's own glue, such as that after a constructor, has its name for a file. */
        const struct frame *frame = stacks_frame(&reader->trace->stacks, named[i]);
        if (frame->file != frame->function)
            stack = symbols_raw_known(reader->symbols, stack, named[i]);
    }
    return stack;
}
