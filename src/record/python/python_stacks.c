#include "record/python/python_stacks.h"

#include "model/runtimes/patterns.h"
#include "model/runtimes/python.h"

/* A deeper stack loses its outer frames. */
#define DEPTH_MAX 128
#define PAGE_BYTES 4096
/* A frame with this owner, or a higher one, only marks where C code called Python. */
#define OWNED_BY_C 3

/* Where the C library's record of a thread has its tid. */
#ifdef __x86_64__
#define GLIBC_THREAD_TID 720
#define MUSL_THREAD_TID 48
#else
#define GLIBC_THREAD_TID 208
#define MUSL_THREAD_TID 32
#endif

struct walk {
    struct python_frame frames[DEPTH_MAX]; /* innermost first */
    size_t count;
};

bool python_read_thread(const struct python_memory *memory, uint64_t address,
                        struct python_thread_state *state)
{
    const struct python_offsets *offsets = &memory->layout.offsets;
    uint8_t bytes[PYTHON_THREAD_BYTES];
    if (!python_read(memory, address, bytes, sizeof bytes))
        return false;
    *state = (struct python_thread_state){python_word_at(bytes, PYTHON_THREAD_NEXT),
                                          python_word_at(bytes, PYTHON_THREAD_INTERPRETER),
                                          python_word_at(bytes, offsets->thread_handle),
                                          (int32_t)python_word_at(bytes, offsets->thread_tid),
                                          python_word_at(bytes, offsets->thread_frame)};
    if (!offsets->thread_tid)
        state->tid = (int32_t)python_read_word(
            memory, state->handle + (memory->has_musl ? MUSL_THREAD_TID : GLIBC_THREAD_TID));
    if (offsets->has_c_frame)
        state->frame = python_read_word(memory, state->frame + offsets->c_frame_frame);
    return true;
}

/* Most frames lie just above their callers, so all from the start of the page is read at once. */
static bool walk_frames(const struct python_memory *memory, uint64_t address, struct walk *walk)
{
    const struct python_offsets *offsets = &memory->layout.offsets;
    const size_t frame_bytes = MIN(offsets->frame_slots + sizeof(uint64_t), PYTHON_FRAME_BYTES);
    uint8_t window[PAGE_BYTES + PYTHON_FRAME_BYTES];
    uint64_t low = 0;
    uint64_t last = 0; /* the highest address at which the window has a whole frame */
    walk->count = 0;
    for (size_t steps = 0; address && steps < DEPTH_MAX; steps++) {
        if (address < low || address > last) {
            low = python_has_frame_objects(offsets) ? address : address - address % PAGE_BYTES;
            last = address;
            if (!python_read(memory, low, window, last - low + frame_bytes))
                return false;
        }
        const uint8_t *frame = window + (address - low);
        if (!offsets->frame_owner || frame[offsets->frame_owner] < OWNED_BY_C)
            walk->frames[walk->count++] = python_frame_from(offsets, address, frame);
        address = python_word_at(frame, offsets->frame_caller);
    }
    return true;
}

size_t python_read_outer_frames(const struct python_memory *memory, uint64_t address,
                                struct python_frame *frames, size_t count_max)
{
    struct python_thread_state state;
    struct walk walk;
    if (!python_read_thread(memory, address, &state) || !walk_frames(memory, state.frame, &walk))
        return 0;
    const size_t count = MIN(walk.count, count_max);
    for (size_t i = 0; i < count; i++)
        frames[i] = walk.frames[walk.count - 1 - i];
    return count;
}

/* Fills `named` from the outermost frame inwards, as far as they are good. Returns how many. */
static size_t name_frames(struct python_reader *reader, const struct walk *walk, stack_id *named)
{
    uint8_t codes[DEPTH_MAX][PYTHON_CODE_BYTES];
    struct iovec parts[DEPTH_MAX];
    for (size_t i = 0; i < walk->count; i++)
        parts[i] = (struct iovec){(void *)walk->frames[walk->count - 1 - i].code, sizeof *codes};
    python_read_parts(&reader->objects.memory, parts, walk->count, codes);
    size_t count = 0;
    while (count < walk->count &&
           (named[count] =
                python_name_frame(reader, &walk->frames[walk->count - 1 - count], codes[count])))
        count++;
    return count;
}

/* Counts from the outermost. A frame that has moved on has left the call that it was in. */
static size_t count_agreed(const struct walk *first, const struct walk *second)
{
    size_t count = 0;
    while (count < MIN(first->count, second->count)) {
        const struct python_frame *a = &first->frames[first->count - 1 - count];
        const struct python_frame *b = &second->frames[second->count - 1 - count];
        if (a->address != b->address || a->code != b->code)
            break;
        count++;
        if (a->instruction != b->instruction)
            break;
    }
    return count;
}

/* Until 3.12 nothing describes the collector's state. So its flag is believed only if the pointer
 * to the youngest generation, which lies before it, leads to where that generation must be. */
static bool has_collector_at(const struct python_memory *memory, uint64_t flag)
{
    enum {
        POINTER_BEFORE_FLAG = 104,
        GENERATION_BEFORE_FLAG = 176,
        DESCRIBED_FROM = 13
    };
    return memory->layout.offsets.minor >= DESCRIBED_FROM ||
           python_read_word(memory, flag - POINTER_BEFORE_FLAG) == flag - GENERATION_BEFORE_FLAG;
}

/* A collection runs in the thread that set it off, which keeps the GIL. */
static bool is_collecting(const struct python_memory *memory, uint64_t thread, uint64_t interpreter)
{
    const struct python_offsets *offsets = &memory->layout.offsets;
    const uint64_t flag = interpreter + offsets->collecting;
    if ((uint32_t)python_read_word(memory, flag) != 1)
        return false;
    const uint64_t gil = offsets->minor < 12 ? memory->layout.addresses[PYTHON_STATE] : interpreter;
    struct {
        uint64_t last_holder;
        int32_t is_held;
    } state;
    return python_read(memory, gil + offsets->gil_holder, &state, sizeof state) &&
           state.last_holder == thread && state.is_held == 1 && has_collector_at(memory, flag);
}

/* A function that is being called lies at the bottom of its caller's stack of values. */
static bool calls_collect(struct python_objects *objects, const struct python_frame *frame)
{
    enum {
        VALUES_TRIED = 6,
        OLD_FRAME_VALUES = 64,
        FUNCTION_DEFINITION = 16
    };
    const struct python_memory *memory = &objects->memory;
    const struct python_offsets *offsets = &memory->layout.offsets;
    const uint64_t variables = python_read_word(memory, frame->code + offsets->code_variables);
    const uint64_t first =
        python_has_frame_objects(offsets)
            ? python_read_word(memory, frame->address + OLD_FRAME_VALUES)
            : frame->address + offsets->frame_slots +
                  python_read_word(memory, variables + PYTHON_OBJECT_LENGTH) * sizeof(uint64_t);
    uint64_t values[VALUES_TRIED];
    python_read_some(memory, first, values, sizeof values);
    for (size_t i = 0; i < VALUES_TRIED; i++) {
        const uint64_t value = python_untag(values[i]);
        if (!python_is(objects, value, PATTERNS("builtin_function_or_method")))
            continue;
        const uint64_t definition = python_read_word(memory, value + FUNCTION_DEFINITION);
        char name[sizeof "collect"];
        if (python_read(memory, python_read_word(memory, definition), name, sizeof name) &&
            memcmp(name, "collect", sizeof name) == 0)
            return true;
    }
    return false;
}

static stack_id collector_frame(struct trace *trace)
{
    return stacks_add(
        &trace->stacks,
        &(struct frame){.function = names_intern(&trace->names, PYTHON_COLLECTOR_NAME),
                        .module = names_intern(&trace->names, PYTHON_FRAME_MODULE)});
}

stack_id python_read_stack(struct python_reader *reader, uint64_t address,
                           const struct python_thread_state *state)
{
    const struct python_memory *memory = &reader->objects.memory;
    struct walk first;
    struct walk second;
    struct python_thread_state again;
    stack_id named[DEPTH_MAX] = {0};
    if (!walk_frames(memory, state->frame, &first) || !first.count)
        return 0;
    const size_t good = name_frames(reader, &first, named);
    if (!python_read_thread(memory, address, &again) || again.tid != state->tid ||
        !walk_frames(memory, again.frame, &second))
        return 0;
    stack_id stack = 0;
    for (size_t i = 0, count = MIN(good, count_agreed(&first, &second)); i < count; i++) {
        /* The interpreter's own glue, such as that after a constructor, has its name for a file. */
        const struct frame *frame = stacks_frame(&reader->trace->stacks, named[i]);
        if (frame->file != frame->function)
            stack = symbols_raw_known(reader->symbols, stack, named[i]);
    }
    /* Frames that move during a collection are a finalizer's, or those of a thread to which a
     * finalizer has left the GIL. That is the program's own code. */
    const bool stands_still =
        first.count == second.count && !memcmp(first.frames, second.frames, sizeof *first.frames);
    if (!stack || !stands_still || !is_collecting(memory, address, state->interpreter))
        return stack;
    /* Any allocation may set a collection off, so its place tells nothing unless it was asked for.
     */
    const stack_id asker = calls_collect(&reader->objects, first.frames) ? stack : 0;
    return symbols_raw_known(reader->symbols, asker, collector_frame(reader->trace));
}
