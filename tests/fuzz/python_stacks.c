/* The readers of CPython's frames and of asyncio's tasks. The sample stands for all of the
 * interpreter's memory: a thread, a task that serves a connection and waits for a lock, and two
 * that hold locks, laid out as each version has them. */
#include "record/python/python_stacks.h"
#include "patch.h"
#include "python_heap.h"
#include "record/python/asyncio_reading.h"
#include "record/python/asyncio_watch.h"

#define TASK_COROUTINE 120
#define TASK_BYTES 160
#define POLLS 3

struct sample {
    uint64_t interpreter, thread, lock;
    uint64_t waiter, holder, caller; /* the last took the lock by a plain call */
};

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

static uint64_t new_wide_file_name(void)
{
    enum {
        COMPACT_WIDE = 0x28
    };
    const uint64_t text =
        new_sized(PYTHON_TEXT_TYPE, 4, layout.offsets.text_data, u"\u5e97.py", sizeof u"\u5e97.py");
    memory[text + PYTHON_TEXT_STATE] = COMPACT_WIDE;
    return text;
}

static uint64_t new_method_code(const char *name, const char *file)
{
    return new_code(name, file ? new_text(file) : new_wide_file_name(),
                    new_tuple(WORDS(new_text("self"))));
}

static uint64_t new_thread(uint64_t interpreter)
{
    const struct python_offsets *at = &layout.offsets;
    const uint64_t code = new_method_code("serve", NULL);
    const uint64_t outer = allocate(at->frame_slots + 16U);
    const uint64_t inner = allocate(at->frame_slots + 16U);
    put_frame(outer, code, WORDS(0));
    put_frame(inner, code, WORDS(0));
    put(inner + at->frame_caller, outer);
    const uint64_t c_frame = allocate(16);
    put(c_frame + at->c_frame_frame, inner);
    const uint64_t thread = allocate(PYTHON_THREAD_BYTES);
    put(thread + at->thread_frame, at->has_c_frame ? c_frame : inner);
    put(thread + PYTHON_THREAD_INTERPRETER, interpreter);
    return thread;
}

/* A task whose coroutine has `code`, `self` and `value`, and awaits one that is asyncio's own. */
static uint64_t new_task(uint64_t type, uint64_t code, uint64_t self, uint64_t value,
                         uint64_t inner_code, uint64_t inner_self)
{
    const uint64_t future = new_object(new_type("_asyncio.Future", FUTURE_BYTES), FUTURE_BYTES);
    const uint64_t iterator = new_holder(new_type("_asyncio.FutureIter", 0), future);
    const uint64_t inner = new_coroutine(inner_code, WORDS(inner_self, iterator));
    const uint64_t task = new_object(type, TASK_BYTES);
    put(future + FUTURE_FIRST_CALLBACK, task);
    put(task + TASK_COROUTINE - 8, future);
    put(task + TASK_COROUTINE, new_coroutine(code, WORDS(self, value, inner)));
    put(task + TASK_COROUTINE + 8, new_text("Task-1"));
    return task;
}

static uint64_t new_protocol(void)
{
    const uint64_t end = new_tuple(WORDS(new_text("::1"), new_int(80)));
    const uint64_t extra = new_dict(WORDS(new_text("sockname"), end, new_text("peername"), end));
    const uint64_t transport = new_instance(
        "_SelectorTransport", WORDS(new_text("_sock"), end, new_text("_sock_fd"), new_int(7),
                                    new_text("_server"), end, new_text("_extra"), extra));
    return new_instance("BaseProtocol", WORDS(new_text("transport"), transport));
}

/* Its table of exceptions leads to a handler that calls self.release(). */
static uint64_t new_releasing_code(void)
{
    static const uint8_t EXCEPTIONS[] = {0x80, 5, 6, 0, 0x86, 2, 9, 0};
    const uint64_t code = new_method_code("refresh", NULL);
    put(code + layout.offsets.code_names, new_tuple(WORDS(new_text("release"))));
    if (python_has_frame_objects(&layout.offsets))
        return code;
    put(code + 40, new_bytes(EXCEPTIONS, sizeof EXCEPTIONS));
    memory[code + layout.offsets.code_instructions + 12] = 1;
    memory[code + layout.offsets.code_instructions + 13] = layout.offsets.minor >= 12;
    return code;
}

static uint64_t new_modules(const uint64_t *tasks, size_t count)
{
    const uint64_t table = allocate(8 * sizeof(struct python_set_entry));
    for (size_t i = 0; i < count; i++) {
        put(table + i * sizeof(struct python_set_entry), tasks[i]);
        put(table + i * sizeof(struct python_set_entry) + 8, tasks[i] >> 4);
    }
    const uint64_t set = new_object(layout.addresses[PYTHON_SET_TYPE], 48);
    put(set + PYTHON_SET_MASK, 7);
    put(set + PYTHON_SET_TABLE, table);
    const uint64_t weak = new_instance("WeakSet", WORDS(new_text("data"), set));
    const uint64_t globals =
        new_dict(WORDS(new_text("_all_tasks"), weak, new_text("_scheduled_tasks"), weak));
    return new_dict(WORDS(new_text("asyncio.tasks"),
                          new_holder(layout.addresses[PYTHON_MODULE_TYPE], globals)));
}

static struct sample make_sample(const struct python_offsets *offsets)
{
    begin_heap(offsets);
    struct sample sample = {.interpreter = allocate(offsets->gil_holder + offsets->modules + 16)};
    sample.thread = new_thread(sample.interpreter);
    sample.lock = new_instance("Lock", WORDS(new_text("_locked"), new_int(1)));
    const uint64_t method = new_object(layout.addresses[PYTHON_METHOD_TYPE], 32);
    put(method + PYTHON_METHOD_SELF, sample.lock);
    const uint64_t type = new_type("_asyncio.Task", TASK_BYTES);
    const uint64_t own = new_method_code("handle", NULL);
    const uint64_t acquire = new_method_code("acquire", "/lib/python3.0/asyncio/locks.py");
    const uint64_t sleep = new_method_code("sleep", "/lib/python3.0/asyncio/tasks.py");
    sample.waiter = new_task(type, own, new_protocol(), 0, acquire, sample.lock);
    sample.holder = new_task(type, own, 0, method, sleep, 0);
    sample.caller = new_task(type, new_releasing_code(), sample.lock, 0, sleep, 0);
    put(sample.interpreter + offsets->modules, new_modules(WORDS(sample.waiter, sample.holder)));
    return sample;
}

static void expect(size_t input_size, bool is_so, const char *what)
{
    if (!input_size && !is_so) {
        fprintf(stderr, "ERROR: the sample of 3.%u lacks %s\n", layout.offsets.minor, what);
        abort();
    }
}

static void read_frames(struct python_reader *reader, const struct sample *sample, size_t size)
{
    struct python_thread_state state;
    struct event read = {.kind = EVENT_FRAMES};
    struct events named = {0};
    if (python_read_thread(&reader->objects.memory, sample->thread, &state))
        read.stack = python_read_stack(reader, sample->thread, &state);
    symbols_resolve(reader->symbols, reader->trace, &read, 1, &named);
    patch_check_sample(size, reader->trace, VEC_LAST(&named)->stack, "serve \u5e97.py:45");
    VEC_FREE(&named);
}

static void read_tasks(struct python_reader *python, const struct sample *sample, size_t size)
{
    struct chain_reader reader = {python, .task.coroutine = TASK_COROUTINE};
    struct chain chain = {0};
    struct reading reading = {0};
    reading_take(&reader, sample->waiter, THOROUGH_FOR_ALL, &chain, &reading);
    expect(size, reading.awaited.object == sample->lock, "its wait");
    expect(size, reading.facts.connection.socket.remote_port == 80, "its connection");
    reading_take(&reader, sample->holder, THOROUGH_FOR_ALL, &chain, &reading);
    expect(size, reading.holds.items[0].object == sample->lock, "its holder");
    reading_take(&reader, sample->caller, THOROUGH_FOR_ALL, &chain, &reading);
    expect(size, layout.offsets.minor == 10 || reading.holds.items[0].is_inferred, "its release");
    reading_free(&reading);
    chain_free(&chain);
    chain_reader_forget(&reader);
}

/* The memory changes between the polls, as it would in a program that runs. */
static void watch_tasks(struct python_reader *reader, const struct sample *sample,
                        const uint8_t *bytes, size_t size)
{
    struct asyncio_watch *watch = asyncio_watch_new();
    const struct asyncio_thread thread = {sample->thread, .may_have_run = true};
    const struct asyncio_process process = {reader, sample->interpreter, &thread,
                                            .thread_count = 1};
    struct events notes = {0};
    for (size_t poll = 0; poll < POLLS; poll++) {
        patch_sample(memory, sizeof memory, bytes, size * poll / (POLLS - 1));
        asyncio_watch_poll(watch, &process, &(struct asyncio_budget){.share = 1}, &notes);
    }
    asyncio_watch_restate(watch, &process, nanos_now(), &notes);
    expect(size, layout.offsets.minor >= 14 || notes.count, "its set of tasks");
    VEC_FREE(&notes);
    asyncio_watch_free(watch);
}

/* From 3.13 on the interpreter gives most offsets itself, and they are much like those of 3.12. */
static struct python_offsets offsets_of(size_t version)
{
    enum {
        LAST_WHOLE = 2
    };
    struct python_offsets offsets = PYTHON_VERSIONS[MIN(version, LAST_WHOLE)];
    offsets.minor = PYTHON_VERSIONS[version].minor;
    offsets.state_created = PYTHON_VERSIONS[version].state_created;
    offsets.state_running = PYTHON_VERSIONS[version].state_running;
    if (offsets.minor >= 14) {
        offsets.frame_owner = 74;
        offsets.frame_slots = 80;
    }
    return offsets;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    for (size_t version = 0; version < PYTHON_VERSION_COUNT; version++) {
        const struct python_offsets offsets = offsets_of(version);
        const struct sample sample = make_sample(&offsets);
        struct trace trace = {0};
        trace_init(&trace);
        struct symbols symbols = {0};
        struct python_reader reader = {
            .objects.memory.layout = layout, .trace = &trace, .symbols = &symbols};
        watch_tasks(&reader, &sample, bytes, size);
        python_reader_forget(&reader);
        read_tasks(&reader, &sample, size);
        read_frames(&reader, &sample, size);
        python_reader_forget(&reader);
        symbols_free(&symbols);
        trace_free(&trace);
    }
    return 0;
}
