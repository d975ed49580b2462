#include "record/python/asyncio_chain.h"

#include "model/own_frames.h"
#include "model/runtimes/patterns.h"

/* Most coroutines come whole with the first read. */
#define COROUTINE_FIRST_BYTES 448
#define COROUTINE_BYTES_MAX 4096
#define VARIABLES_MAX 448
#define NAMES_MAX 256
#define END_PARTS ((size_t)2)
#define CODES_MAX 16384
/* Of a task's name, whose end is its number. From 3.12 on it is only that number. */
#define TASK_NAME_BYTES 64

enum {
    /* Of the iterator that awaits a future, and of the wrappers that drive a generator. */
    WRAPPED_OBJECT = 16,
    PARTIAL_FUNCTION = 16,
    /* These are of 3.10. */
    CODE_FREE_VARIABLES = 80,
    CODE_CELL_VARIABLES = 88,
};

static const char *const *const WRAPPERS = PATTERNS("coroutine_wrapper", "async_generator_asend",
                                                    "async_generator_athrow", "anext_awaitable");

static const struct python_memory *memory_of(const struct chain_reader *reader)
{
    return &reader->python->objects.memory;
}

static void keep_evidence(struct chain *chain, uint64_t address, const uint8_t *bytes, size_t size)
{
    VEC_PUSH(&chain->evidence.parts, (struct iovec){(void *)address, size});
    buffer_add(&chain->seen, bytes, size);
}

static size_t bytes_in(const struct iovec *parts, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += parts[i].iov_len;
    return size;
}

/* `bytes` end with what the last parts held. */
static uint64_t hash_of_ends(const struct evidence_of_task *evidence, const char *bytes,
                             size_t size)
{
    const struct iovec *parts = evidence->parts.items;
    const size_t count = MIN(evidence->parts.count, END_PARTS);
    const size_t last = bytes_in(parts + evidence->parts.count - count, count);
    return map_hash(bytes, bytes_in(parts, count)) ^
           map_scramble(map_hash(bytes + size - last, last));
}

static struct buffer read_again(const struct python_memory *memory, const struct iovec *parts,
                                size_t count)
{
    struct buffer bytes = {0};
    const size_t size = bytes_in(parts, count);
    VEC_RESERVE(&bytes, size + 1);
    bytes.count = size;
    python_read_parts(memory, parts, count, bytes.items);
    return bytes;
}

bool chain_evidence_holds(const struct python_memory *memory,
                          const struct evidence_of_task *evidence)
{
    struct buffer bytes = read_again(memory, evidence->parts.items, evidence->parts.count);
    const bool holds = map_hash(bytes.items, bytes.count) == evidence->hash;
    VEC_FREE(&bytes);
    return holds;
}

bool chain_ends_hold(const struct python_memory *memory, const struct evidence_of_task *evidence)
{
    struct iovec ends[2 * END_PARTS];
    if (evidence->parts.count <= COUNT_OF(ends))
        return chain_evidence_holds(memory, evidence);
    memcpy(ends, evidence->parts.items, sizeof ends / 2);
    memcpy(ends + END_PARTS, evidence->parts.items + evidence->parts.count - END_PARTS,
           sizeof ends / 2);
    struct buffer bytes = read_again(memory, ends, COUNT_OF(ends));
    const bool holds = hash_of_ends(evidence, bytes.items, bytes.count) == evidence->hash_of_ends;
    VEC_FREE(&bytes);
    return holds;
}

static void read_texts(struct chain_reader *reader, const uint8_t *code, size_t offset,
                       size_t count_max, struct python_words *texts)
{
    python_items(&reader->python->objects, python_word_at(code, offset), count_max, texts);
}

static void learn_variables(struct chain_reader *reader, struct chain_code *code)
{
    const struct python_offsets *offsets = &memory_of(reader)->layout.offsets;
    struct python_words texts = {0};
    read_texts(reader, code->head, offsets->code_variables, VARIABLES_MAX, &texts);
    if (python_has_frame_objects(offsets)) {
        read_texts(reader, code->head, CODE_CELL_VARIABLES, VARIABLES_MAX, &texts);
        read_texts(reader, code->head, CODE_FREE_VARIABLES, VARIABLES_MAX, &texts);
    }
    VEC_EACH (text, &texts)
        VEC_PUSH(&code->variables, python_key_of_text(&reader->python->objects, *text));
    VEC_FREE(&texts);
    code->argument_count = (uint32_t)python_word_at(code->head, offsets->code_arguments);
}

void chain_learn_names(struct chain_reader *reader, struct chain_code *code)
{
    struct python_words texts = {0};
    if (!code->knows_names)
        read_texts(reader, code->head, memory_of(reader)->layout.offsets.code_names, NAMES_MAX,
                   &texts);
    code->knows_names = true;
    VEC_EACH (text, &texts)
        VEC_PUSH(&code->names, python_key_of_text(&reader->python->objects, *text));
    VEC_FREE(&texts);
}

/* `name` is the string that the coroutine has for its own. It tells code from other code that had
 * the same address before. */
static struct chain_code *find_code(struct chain_reader *reader, uint64_t address, uint64_t name)
{
    const uint32_t scope = (uint32_t)map_scramble(name);
    const uint32_t number = map_get(&reader->code_by_identity, scope, address);
    if (number)
        return reader->codes.items[number - 1];
    struct chain_code found = {0};
    if (reader->codes.count >= CODES_MAX ||
        !python_read(memory_of(reader), address, found.head, sizeof found.head) ||
        !python_head_is(memory_of(reader), found.head, PYTHON_CODE_TYPE))
        return NULL;
    learn_variables(reader, &found);
    struct chain_code *code = mem_alloc(1, sizeof *code);
    *code = found;
    VEC_PUSH(&reader->codes, code);
    map_put(&reader->code_by_identity, scope, address, (uint32_t)reader->codes.count);
    return code;
}

static bool name_frame(struct chain_reader *reader, struct chain_frame *frame)
{
    const struct trace *trace = reader->python->trace;
    struct chain_code *code = frame->code;
    frame->named = python_name_frame(reader->python, &frame->frame, code->head);
    if (frame->named && !code->is_named) {
        const struct frame *named = stacks_frame(&trace->stacks, frame->named);
        const char *function = names_text(&trace->names, named->function);
        code->function = strrchr(function, '.') ? strrchr(function, '.') + 1 : function;
        code->file = names_text(&trace->names, named->file);
        code->is_users = stacks_is_users(&trace->stacks, &trace->names, frame->named);
        code->is_named = true;
    }
    return frame->named;
}

static bool is_generator(const struct python_memory *memory, const uint8_t *head)
{
    return python_head_is(memory, head, PYTHON_COROUTINE_TYPE) ||
           python_head_is(memory, head, PYTHON_GENERATOR_TYPE) ||
           python_head_is(memory, head, PYTHON_ASYNC_GENERATOR_TYPE);
}

/* A copy of an object. For a generator of 3.10, its frame's then takes its place. */
struct copy {
    uint64_t address;
    uint8_t bytes[COROUTINE_BYTES_MAX];
};

static bool read_copy(const struct chain_reader *reader, uint64_t address, struct copy *copy)
{
    copy->address = address;
    return python_read_some(memory_of(reader), address, copy->bytes, COROUTINE_FIRST_BYTES);
}

static size_t count_slots(const struct python_offsets *offsets, const struct chain_frame *frame,
                          const uint8_t *bytes)
{
    const uint64_t top = python_word_at(bytes, offsets->frame_top);
    if (python_has_frame_objects(offsets))
        return frame->code->variables.count + (uint32_t)top;
    if (offsets->minor < 14)
        return (uint32_t)top;
    return (top - frame->frame.address - offsets->frame_slots) / sizeof(uint64_t);
}

/* Takes the frame of the generator that was copied. It is CHAIN_READY if it has not begun. */
static enum chain_state take_frame(struct chain_reader *reader, struct copy *copy,
                                   struct chain *chain, struct chain_frame *frame)
{
    const struct python_memory *memory = memory_of(reader);
    const struct python_offsets *offsets = &memory->layout.offsets;
    const bool is_apart = python_has_frame_objects(offsets);
    const uint64_t name = python_word_at(copy->bytes, offsets->generator_name);
    if (is_apart && !read_copy(reader, python_word_at(copy->bytes, offsets->generator_frame), copy))
        return CHAIN_FINISHED;
    const int8_t state = (int8_t)copy->bytes[offsets->generator_state];
    if (state >= offsets->state_running) {
        keep_evidence(chain, copy->address + offsets->generator_state, (const uint8_t *)&state, 1);
        return state == offsets->state_running ? CHAIN_RUNNING : CHAIN_FINISHED;
    }
    const size_t start = is_apart ? 0 : offsets->generator_frame;
    const uint8_t *bytes = copy->bytes + start;
    *frame = (struct chain_frame){python_frame_from(offsets, copy->address + start, bytes),
                                  .globals = python_word_at(bytes, offsets->frame_globals),
                                  .first_slot = chain->slots.count};
    if (!(frame->code = find_code(reader, frame->frame.code, name)))
        return CHAIN_BROKEN;
    frame->slot_count = count_slots(offsets, frame, bytes);
    if (frame->slot_count > VARIABLES_MAX || frame->slot_count < frame->code->variables.count)
        return CHAIN_BROKEN;
    const size_t size = start + offsets->frame_slots + frame->slot_count * sizeof(uint64_t);
    if (size > sizeof copy->bytes ||
        (size > COROUTINE_FIRST_BYTES &&
         !python_read(memory, copy->address + COROUTINE_FIRST_BYTES,
                      copy->bytes + COROUTINE_FIRST_BYTES, size - COROUTINE_FIRST_BYTES)))
        return CHAIN_BROKEN;
    for (size_t i = 0; i < frame->slot_count; i++)
        VEC_PUSH(&chain->slots,
                 python_untag(python_word_at(bytes, offsets->frame_slots + i * sizeof(uint64_t))));
    /* The count of references is left out, since others may change that. */
    keep_evidence(chain, copy->address + PYTHON_OBJECT_TYPE, copy->bytes + PYTHON_OBJECT_TYPE,
                  size - PYTHON_OBJECT_TYPE);
    if (!name_frame(reader, frame))
        return CHAIN_BROKEN;
    return state == offsets->state_created ? CHAIN_READY : CHAIN_WAITING;
}

bool chain_read_aside(struct chain_reader *reader, uint64_t generator, struct chain *chain,
                      struct chain_frame *frame)
{
    /* What it holds cannot change unless the task runs, which the chain's own evidence shows. */
    const size_t part_count = chain->evidence.parts.count;
    const size_t seen_count = chain->seen.count;
    struct copy copy;
    const bool has_yielded = read_copy(reader, generator, &copy) &&
                             is_generator(memory_of(reader), copy.bytes) &&
                             take_frame(reader, &copy, chain, frame) == CHAIN_WAITING;
    chain->evidence.parts.count = part_count;
    chain->seen.count = seen_count;
    return has_yielded;
}

/* Takes what the frame awaits off its values. From 3.15 on, an empty slot lies above that. */
static uint64_t take_awaited(const struct chain *chain, struct chain_frame *frame)
{
    uint64_t awaited = 0;
    while (!awaited && frame->slot_count > frame->code->variables.count)
        awaited = chain->slots.items[frame->first_slot + --frame->slot_count];
    return awaited;
}

/* Adds the frames from `coroutine` inwards. They must end at the future that the task waits for,
 * unless they end in an awaitable that is written in C or Cython, which cannot be looked into. */
static enum chain_state follow(struct chain_reader *reader, uint64_t coroutine, struct chain *chain)
{
    struct python_objects *objects = &reader->python->objects;
    const size_t outermost = chain->depth;
    struct copy copy;
    uint64_t next = coroutine;
    for (size_t steps = 0; next && steps < 2 * CHAIN_DEPTH_MAX; steps++) {
        if (!read_copy(reader, next, &copy) || chain->depth == CHAIN_DEPTH_MAX)
            return CHAIN_BROKEN;
        if (is_generator(&objects->memory, copy.bytes)) {
            struct chain_frame *frame = &chain->frames[chain->depth];
            const enum chain_state state = take_frame(reader, &copy, chain, frame);
            if (state != CHAIN_WAITING)
                return chain->depth == outermost ? state : CHAIN_BROKEN;
            chain->depth++;
            next = take_awaited(chain, frame);
            continue;
        }
        const struct python_type *type =
            python_type_at(objects, python_word_at(copy.bytes, PYTHON_OBJECT_TYPE));
        next = python_word_at(copy.bytes, WRAPPED_OBJECT);
        if (!type || chain->depth == outermost)
            return CHAIN_BROKEN;
        if (strcmp(type->name, "_asyncio.FutureIter") == 0)
            return next == chain->future ? CHAIN_WAITING : CHAIN_BROKEN;
        if (!runtime_matches_any(WRAPPERS, type->name))
            return CHAIN_WAITING;
    }
    return !next && chain->depth > outermost ? CHAIN_WAITING : CHAIN_BROKEN;
}

/* A task has its wake-up among a future's callbacks, which are all taken away as that finishes. */
static bool is_pending(struct chain_reader *reader, struct chain *chain)
{
    uint8_t future[FUTURE_BYTES];
    if (!python_read(memory_of(reader), chain->future, future, sizeof future))
        return false;
    keep_evidence(chain, chain->future + PYTHON_OBJECT_TYPE, future + PYTHON_OBJECT_TYPE,
                  sizeof future - PYTHON_OBJECT_TYPE);
    return python_word_at(future, FUTURE_FIRST_CALLBACK) ||
           python_member(&reader->python->objects, python_word_at(future, FUTURE_MORE_CALLBACKS),
                         PYTHON_LIST_TYPE, PYTHON_OBJECT_LENGTH);
}

/* A task's coroutine and name may well have the addresses of those of the task before it. But the
 * name's text has a number that counts the tasks. */
static uint64_t read_identity(struct chain_reader *reader, uint64_t coroutine, uint64_t name,
                              struct chain *chain)
{
    enum {
        INT_DIGIT = 24
    };
    const struct python_memory *memory = memory_of(reader);
    uint8_t bytes[TASK_NAME_BYTES];
    python_read_some(memory, name, bytes, sizeof bytes);
    const size_t text = memory->layout.offsets.ascii_data;
    size_t first = INT_DIGIT;
    size_t size = python_head_is(memory, bytes, PYTHON_INT_TYPE) ? sizeof(uint32_t) : 0;
    if (python_head_is(memory, bytes, PYTHON_TEXT_TYPE) && text < sizeof bytes) {
        first = text;
        size = MIN(python_word_at(bytes, PYTHON_OBJECT_LENGTH), sizeof bytes - text);
    }
    if (size)
        keep_evidence(chain, name + first, bytes + first, size);
    return map_hash(bytes + first, size) ^ coroutine;
}

static enum chain_state follow_task(struct chain_reader *reader, uint64_t task, struct chain *chain)
{
    struct {
        uint64_t future, coroutine, name;
    } members;
    const uint64_t address = task + reader->task.coroutine - sizeof members.future;
    if (!python_read(memory_of(reader), address, &members, sizeof members))
        return CHAIN_BROKEN;
    keep_evidence(chain, address, (const uint8_t *)&members, sizeof members);
    if (!chain->depth)
        chain->identity = read_identity(reader, members.coroutine, members.name, chain);
    chain->future = members.future;
    const enum chain_state state =
        members.coroutine ? follow(reader, members.coroutine, chain) : CHAIN_FINISHED;
    chain->position = map_hash(chain->seen.items, chain->seen.count);
    return state == CHAIN_WAITING && !is_pending(reader, chain) ? CHAIN_READY : state;
}

bool chain_function_is(struct chain_reader *reader, uint64_t function, const char *name)
{
    struct python_objects *objects = &reader->python->objects;
    const uint64_t text =
        python_member(objects, function, PYTHON_FUNCTION_TYPE, PYTHON_FUNCTION_QUALIFIED_NAME);
    return text && python_key_of_text(objects, text) == python_key_of(name);
}

bool chain_is_helper(struct chain_reader *reader, uint64_t task)
{
    const struct python_memory *memory = memory_of(reader);
    if (memory->layout.offsets.minor >= 12)
        return false;
    const uint64_t callback = python_read_word(memory, task + FUTURE_FIRST_CALLBACK);
    return python_is(&reader->python->objects, callback, PATTERNS("functools.partial")) &&
           chain_function_is(reader, python_read_word(memory, callback + PARTIAL_FUNCTION),
                             "_release_waiter");
}

/* Until 3.11, wait_for makes a task of what it is given. That task's chain is joined on, so that
 * all versions look alike. Returns the task, or 0 if the chain ends here. */
static uint64_t pass_wait_for(struct chain_reader *reader, struct chain *chain)
{
    const struct chain_frame *frame = &chain->frames[chain->depth - 1];
    if (strcmp(frame->code->function, "wait_for") != 0 || !chain_frame_is_in(frame, "tasks.py"))
        return 0;
    chain->is_timed = true;
    chain->future = chain_variable(reader, chain, frame, "fut");
    const bool is_task =
        python_is(&reader->python->objects, chain->future, PATTERNS("_asyncio.Task"));
    return is_task && chain_is_helper(reader, chain->future) ? chain->future : 0;
}

void chain_read(struct chain_reader *reader, uint64_t task, struct chain *chain)
{
    chain->depth = chain->slots.count = chain->evidence.parts.count = chain->seen.count = 0;
    chain->is_timed = false;
    chain->state = follow_task(reader, task, chain);
    while (chain->state == CHAIN_WAITING && (task = pass_wait_for(reader, chain))) {
        chain->state = follow_task(reader, task, chain);
        if (chain->state == CHAIN_FINISHED)
            chain->state = CHAIN_READY;
    }
    if (chain->state == CHAIN_RUNNING)
        chain->depth = 0;
    if (chain->state == CHAIN_BROKEN)
        return;
    chain->evidence.hash = map_hash(chain->seen.items, chain->seen.count);
    chain->evidence.hash_of_ends =
        hash_of_ends(&chain->evidence, chain->seen.items, chain->seen.count);
}

uint64_t chain_slot(struct chain_reader *reader, const struct chain *chain,
                    const struct chain_frame *frame, size_t number)
{
    return number < frame->slot_count
               ? python_uncell(&reader->python->objects,
                               chain->slots.items[frame->first_slot + number])
               : 0;
}

/* In 3.10, an argument that an inner function uses has two slots, of which the first is empty. */
uint64_t chain_variable(struct chain_reader *reader, const struct chain *chain,
                        const struct chain_frame *frame, const char *name)
{
    const python_key key = python_key_of(name);
    uint64_t value = 0;
    for (size_t i = 0; i < frame->code->variables.count && !value; i++)
        if (frame->code->variables.items[i] == key)
            value = chain_slot(reader, chain, frame, i);
    return value;
}

uint64_t chain_variable_of_running(struct chain_reader *reader, const struct python_frame *frame,
                                   const char *name)
{
    const struct python_memory *memory = memory_of(reader);
    const struct chain_code *code = find_code(reader, frame->code, 0);
    const uint64_t slots = frame->address + memory->layout.offsets.frame_slots;
    const python_key key = python_key_of(name);
    for (size_t i = 0; code && i < code->variables.count; i++)
        if (code->variables.items[i] == key)
            return python_untag(python_read_word(memory, slots + i * sizeof(uint64_t)));
    return 0;
}

bool chain_frame_is_in(const struct chain_frame *frame, const char *file)
{
    const char *folder = strstr(frame->code->file, "/asyncio/");
    return folder && !frame->code->is_users && strcmp(folder + strlen("/asyncio/"), file) == 0;
}

void chain_free(struct chain *chain)
{
    VEC_FREE(&chain->slots);
    VEC_FREE(&chain->evidence.parts);
    VEC_FREE(&chain->seen);
}

void chain_reader_forget(struct chain_reader *reader)
{
    VEC_EACH (code, &reader->codes) {
        VEC_FREE(&(*code)->variables);
        VEC_FREE(&(*code)->names);
        free(*code);
    }
    VEC_FREE(&reader->codes);
    map_free(&reader->code_by_identity);
}
