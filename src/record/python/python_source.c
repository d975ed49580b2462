/* Finds the CPython interpreters among the recorded processes, and reads the frames of their
 * threads a few hundred times a second. Each read becomes an EVENT_FRAMES, and the tracker decides
 * what it belongs to. Their asyncio tasks are polled at the same times. Nothing is loaded into a
 * process, and no thread is stopped. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "model/runtimes/runtimes.h"
#include "record/proc/proc.h"
#include "record/python/asyncio_watch.h"
#include "record/python/python_stacks.h"
#include "record/source.h"

/* About the rate of perf's samples. It is odd, so as not to beat with the program's timers. */
#define READ_EVERY (4100 * MICROSECOND)
/* Reading, and searching, each get at most one part in this many of a CPU. */
#define READ_TIME_SHARE 50
#define SEARCH_TIME_SHARE 200
/* Reading gets less where the recording has a budget. The flight recorder needs only stalls'
 * frames. */
#define BUDGET_TIME_SHARE 100
#define READS_EACH_STALL 3
/* The tasks of asyncio get this share besides. */
#define TASKS_TIME_SHARE 60
/* A search that opens a file is slow once, which must not put off the next for long. */
#define SEARCH_GAP_MAX (100 * MILLISECOND)
/* A running thread's accounts change only at the kernel's ticks, which may be this far apart. */
#define TICK_MAX (10 * MILLISECOND)
/* A thread that stays asleep is read again this often, for a recording that drops its past. */
#define REFRESH_EVERY (FRAMES_READ_GAP_MAX / 2)
/* What is remembered of code and classes is read anew this often, since memory is reused. */
#define FORGET_EVERY (4 * SECOND)
/* A list that changes while it is read could lead round in a circle. */
#define LISTED_THREADS_MAX 4096

struct python_build {
    struct module *module;
    bool examined;
    enum python_support support;
    struct python_layout layout;
};

struct python_thread {
    uint64_t address;       /* of its state */
    int32_t inner_tid, tid; /* 0 until it has run Python code */
    int accounts;           /* its schedstat file, or -1 */
    uint64_t handle;
    uint64_t accounts_hash;
    nanos ran_at, read_at;
};

struct python_threads {
    struct python_thread *items;
    size_t count, capacity;
};

struct python_process {
    struct python_reader reader;
    uint64_t interpreter;
    struct thread_list_head {
        uint64_t ever_made, first;
    } listed;
    struct python_threads threads;
    struct asyncio_watch *tasks;
    nanos refreshed_at, forgot_at, tasks_polled_at;
    bool found; /* by the search that is under way */
};

struct python_watch {
    struct trace *trace;
    struct symbols *symbols;
    bool takes_samples;
    nanos period; /* the least between reads */
    int32_t time_share;
    size_t modules_seen;
    VEC(struct python_build) builds;
    VEC(struct python_process) processes;
    nanos search_due, read_due, last_read;
    struct open_sockets *sockets;
    struct asyncio_budget tasks_budget;
    size_t tasks_turn;
    VEC(struct asyncio_thread) loop_threads; /* room for those of one process */
};

static void free_threads(struct python_threads *threads)
{
    VEC_EACH (thread, threads)
        if (thread->accounts >= 0)
            close(thread->accounts);
    VEC_FREE(threads);
}

static void free_process(struct python_process *process)
{
    free_threads(&process->threads);
    asyncio_watch_free(process->tasks);
    python_reader_forget(&process->reader);
}

static const struct python_memory *memory_of(const struct python_process *process)
{
    return &process->reader.objects.memory;
}

static bool has_musl(struct spaces *spaces, struct space space)
{
    uint64_t bias = 0;
    VEC_EACH (module, &spaces->modules)
        if ((*module)->is_musl && spaces_find_module(spaces, space, *module, &bias))
            return true;
    return false;
}

static void note_process(struct python_watch *watch, struct space space,
                         struct python_layout layout)
{
    VEC_EACH (process, &watch->processes) {
        const struct python_memory *known = memory_of(process);
        if (known->pid == space.pid &&
            known->layout.addresses[PYTHON_STATE] == layout.addresses[PYTHON_STATE]) {
            process->found = true;
            return;
        }
    }
    const struct python_reader reader = {
        .objects.memory = {space.pid, layout, has_musl(&watch->symbols->spaces, space)},
        .trace = watch->trace,
        .symbols = watch->symbols};
    VEC_PUSH(&watch->processes,
             (struct python_process){reader, .tasks = asyncio_watch_new(), .found = true});
}

static void examine_process(struct python_watch *watch, struct space space)
{
    VEC_EACH (build, &watch->builds) {
        uint64_t bias = 0;
        if ((build->examined && build->support == PYTHON_ABSENT) ||
            !spaces_find_module(&watch->symbols->spaces, space, build->module, &bias) ||
            !proc_is_alive(space.pid))
            continue;
        if (!build->examined)
            build->support = python_layout_find(build->module, &build->layout);
        build->examined = build->module->elf;
        if (build->support == PYTHON_KNOWN)
            note_process(watch, space, python_layout_at(build->layout, bias));
        else if (build->support == PYTHON_UNKNOWN)
            watch->trace->counters[COUNTER_MISSING_EVIDENCE] |= EVIDENCE_PYTHON_LAYOUT;
    }
}

/* Looks for interpreters that have come or gone. */
static void search(void *state, struct round *round)
{
    struct python_watch *watch = state;
    (void)round;
    const struct spaces *spaces = &watch->symbols->spaces;
    for (; watch->modules_seen < spaces->modules.count; watch->modules_seen++) {
        struct module *module = spaces->modules.items[watch->modules_seen];
        if (runtime_of_module(module->origin.path) == &PYTHON_RUNTIME)
            VEC_PUSH(&watch->builds, (struct python_build){.module = module});
    }
    const nanos now = nanos_now();
    if (!watch->builds.count || now < watch->search_due)
        return;
    const nanos began = nanos_own_cpu_time();
    for (size_t i = 0; i < spaces->histories.count; i++) {
        const struct space space = {spaces_pid(spaces, i), now};
        if (spaces_descends(spaces, space))
            examine_process(watch, space);
    }
    size_t kept = 0;
    VEC_EACH (process, &watch->processes) {
        if (process->found) {
            process->found = false;
            watch->processes.items[kept++] = *process;
        } else {
            free_process(process);
        }
    }
    watch->processes.count = kept;
    watch->search_due =
        now + MIN((nanos_own_cpu_time() - began) * SEARCH_TIME_SHARE, SEARCH_GAP_MAX);
}

static void list_threads(struct python_process *process)
{
    struct python_threads threads = {0};
    struct map old = {0};
    VEC_EACH (thread, &process->threads)
        map_put(&old, 0, thread->address, (uint32_t)(thread - process->threads.items) + 1);
    struct python_thread_state state;
    for (uint64_t address = process->listed.first;
         address && threads.count < LISTED_THREADS_MAX &&
         python_read_thread(memory_of(process), address, &state) &&
         state.interpreter == process->interpreter;
         address = state.next) {
        const uint32_t number = map_get(&old, 0, address);
        struct python_thread *known = number ? &process->threads.items[number - 1] : NULL;
        const bool is_same = known && known->inner_tid == state.tid;
        VEC_PUSH(&threads, is_same ? *known : (struct python_thread){address, .accounts = -1});
        if (is_same)
            known->accounts = -1;
    }
    map_free(&old);
    free_threads(&process->threads);
    process->threads = threads;
}

static void update_threads(struct python_process *process, nanos now)
{
    struct python_reader *reader = &process->reader;
    const struct python_memory *memory = memory_of(process);
    const struct python_offsets *offsets = &memory->layout.offsets;
    const bool refreshes = now - process->refreshed_at >= REFRESH_EVERY || !process->threads.count;
    struct thread_list_head head = {0};
    if (now - process->forgot_at >= FORGET_EVERY) {
        process->forgot_at = now;
        asyncio_watch_forget(process->tasks);
        python_reader_forget(reader);
    }
    if (refreshes) {
        process->refreshed_at = now;
        if (!python_read(memory, memory->layout.addresses[PYTHON_STATE] + offsets->main_interpreter,
                         &process->interpreter, sizeof process->interpreter) &&
            errno == EPERM && !proc_is_exiting(memory->pid))
            reader->trace->counters[COUNTER_MISSING_EVIDENCE] |= EVIDENCE_PYTHON_ACCESS;
    }
    python_read(memory, process->interpreter + offsets->first_thread - sizeof head.ever_made, &head,
                sizeof head);
    if (refreshes || memcmp(&head, &process->listed, sizeof head) != 0) {
        process->listed = head;
        list_threads(process);
    }
}

/* In a container, a thread knows itself by another number. 0 if the process has no such thread. */
static int32_t outer_tid(int32_t pid, int32_t inner_tid)
{
    if (proc_status_number(inner_tid, "Tgid") == pid &&
        proc_status_number(inner_tid, "NSpid") == inner_tid)
        return inner_tid;
    struct ids tids = {0};
    int32_t found = 0;
    proc_list_threads(pid, &tids);
    for (size_t i = tids.count; !found && i-- > 0;)
        found = proc_status_number(tids.items[i], "NSpid") == inner_tid ? tids.items[i] : 0;
    VEC_FREE(&tids);
    return found;
}

static void identify(const struct python_process *process, struct python_thread *thread,
                     int32_t inner_tid)
{
    const int32_t pid = memory_of(process)->pid;
    if (thread->accounts >= 0)
        close(thread->accounts);
    thread->inner_tid = inner_tid;
    thread->tid = outer_tid(pid, inner_tid);
    /* Early releases of 3.11 leave the parent's number in the thread that forked. */
    if (!thread->tid && process->threads.count == 1 && proc_status_number(pid, "Threads") == 1)
        thread->tid = pid;
    thread->accounts =
        open(label("/proc/%d/task/%d/schedstat", pid, thread->tid).text, O_RDONLY | O_CLOEXEC);
}

/* A look at its accounts costs a tenth of what reading its frames does. */
static bool may_have_run(struct python_thread *thread, nanos now)
{
    char text[96];
    const ssize_t length =
        thread->accounts >= 0 ? pread(thread->accounts, text, sizeof text, 0) : 0;
    const uint64_t hash = length > 0 ? map_hash(text, (size_t)length) : 0;
    if (!hash || hash != thread->accounts_hash)
        thread->ran_at = now;
    thread->accounts_hash = hash;
    return now - thread->ran_at < TICK_MAX;
}

static void read_thread(struct python_process *process, struct python_thread *thread, nanos weight,
                        struct events *out)
{
    const nanos since = nanos_now();
    struct python_thread_state state;
    if ((!may_have_run(thread, since) && since - thread->read_at < REFRESH_EVERY) ||
        !python_read_thread(memory_of(process), thread->address, &state) ||
        state.interpreter != process->interpreter)
        return;
    thread->read_at = since;
    thread->handle = state.handle;
    /* Until it has frames, a new thread's state may have the number of its creator. */
    if (state.frame && state.tid != thread->inner_tid)
        identify(process, thread, state.tid);
    if (!thread->tid || state.tid != thread->inner_tid)
        return;
    const stack_id stack = python_read_stack(&process->reader, thread->address, &state);
    if (!stack && state.frame) /* They changed too much meanwhile. */
        return;
    struct event *event = events_add(out, EVENT_FRAMES, nanos_now(), thread->tid);
    event->pid = memory_of(process)->pid;
    event->stack = stack;
    event->frames.since = since;
    event->frames.weight = weight;
}

static struct asyncio_process describe(struct python_watch *watch, struct python_process *process)
{
    watch->loop_threads.count = 0;
    VEC_EACH (thread, &process->threads) {
        const bool may_have_run = thread->ran_at + TICK_MAX > process->tasks_polled_at;
        VEC_PUSH(&watch->loop_threads, (struct asyncio_thread){thread->address, thread->handle,
                                                               thread->tid, may_have_run});
    }
    return (struct asyncio_process){&process->reader, process->interpreter,
                                    watch->loop_threads.items, watch->loop_threads.count,
                                    watch->sockets};
}

static void poll_tasks(struct python_watch *watch, nanos now, struct events *out)
{
    if (!watch->processes.items)
        return;
    /* Where the budget ends among the processes, the next poll goes on from there. */
    for (size_t i = 0;
         i < watch->processes.count && asyncio_budget_allows(&watch->tasks_budget, now); i++) {
        struct python_process *process =
            &watch->processes.items[watch->tasks_turn++ % watch->processes.count];
        const struct asyncio_process described = describe(watch, process);
        asyncio_watch_poll(process->tasks, &described, &watch->tasks_budget, out);
        process->tasks_polled_at = now;
    }
}

static void restate(void *state, nanos since, struct events *out)
{
    struct python_watch *watch = state;
    VEC_EACH (process, &watch->processes) {
        const struct asyncio_process described = describe(watch, process);
        asyncio_watch_restate(process->tasks, &described, since, out);
    }
}

static nanos sample_due(void *state)
{
    const struct python_watch *watch = state;
    return watch->processes.count ? watch->read_due : NANOS_MAX;
}

static void sample(void *state, struct events *out)
{
    struct python_watch *watch = state;
    const nanos now = nanos_now();
    const nanos began = nanos_own_cpu_time();
    /* A read that comes late says little about all the time since the one before. */
    const nanos planned = MAX(watch->read_due - watch->last_read, watch->period);
    const nanos weight = watch->takes_samples ? MIN(now - watch->last_read, 2 * planned) : 0;
    VEC_EACH (process, &watch->processes) {
        update_threads(process, now);
        VEC_EACH (thread, &process->threads)
            read_thread(process, thread, weight, out);
    }
    watch->last_read = now;
    /* One read that opens files and learns many names must not put off the next for long. */
    const nanos affordable =
        MIN((nanos_own_cpu_time() - began) * watch->time_share, planned + planned / 4);
    watch->read_due = now + CLAMP(affordable, watch->period, REFRESH_EVERY);
    poll_tasks(watch, now, out);
}

static void *open_source(const struct source_context *context, struct source_opening *opening)
{
    (void)opening;
    struct python_watch *watch = mem_alloc(1, sizeof *watch);
    const struct record_request *request = context->request;
    const bool has_budget = request_has_budget(request);
    const nanos period = has_budget && request->only_stalls ? request->stall / READS_EACH_STALL : 0;
    *watch = (struct python_watch){context->trace,
                                   context->symbols,
                                   !request->no_samples,
                                   CLAMP(period, READ_EVERY, REFRESH_EVERY),
                                   .time_share = has_budget ? BUDGET_TIME_SHARE : READ_TIME_SHARE,
                                   .sockets = &context->descriptors->sockets,
                                   .tasks_budget.share = TASKS_TIME_SHARE};
    return watch;
}

static void close_source(void *state)
{
    struct python_watch *watch = state;
    VEC_EACH (process, &watch->processes)
        free_process(process);
    VEC_FREE(&watch->processes);
    VEC_FREE(&watch->builds);
    VEC_FREE(&watch->loop_threads);
    free(watch);
}

/* Whether an interpreter can be read is found out only later, and is kept as missing evidence. */
const struct source PYTHON_SOURCE = {
    .open = open_source,
    .sample_due = sample_due,
    .sample = sample,
    .read = search,
    .restate = restate,
    .close = close_source,
};
