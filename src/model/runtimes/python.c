/* CPython: the interpreter's C code, and the standard library's Python. Where the recorder could
 * read them, a stack's Python frames take the place of the evaluation loop and all outside it:
 *
 *     sem_wait, PyThread_acquire_lock_timed     the C frames say only that it is some lock
 *     Condition.wait (threading.py)             the innermost Python frame says what it serves as
 *     Queue.get (queue.py)
 *     consume (shop.py) */
#include "model/runtimes/python.h"

#include <string.h>

#include "model/runtimes/runtimes.h"

static const char *const *const STANDARD_FILES =
    PATTERNS("*/lib/python3.*/*.py", "*/lib64/python3.*/*.py", "<frozen *>");

static bool is_python_frame(const struct frame_text *frame)
{
    return strcmp(frame->module, PYTHON_FRAME_MODULE) == 0;
}

static bool owns(const struct frame_text *frame)
{
    if (!is_python_frame(frame))
        return strstr(frame->module, "/lib-dynload/");
    if (!*frame->file)
        return strcmp(frame->function, PYTHON_COLLECTOR_NAME) == 0;
    return runtime_matches_any(STANDARD_FILES, frame->file) && !strstr(frame->file, "-packages/");
}

/* What a wait is for, by the innermost Python frame and its caller. */
static const struct wait_rule {
    const char *file, *function;
    const char *caller; /* NULL for any */
    enum object_kind futex_kind;
    const char *idle_in; /* the subject of REASON_HOUSEKEEPING; or NULL */
} WAIT_RULES[] = {
    {"*/selectors.py", "*.select", "BaseEventLoop._run_once", .idle_in = "the event loop"},
    {"*/selectors.py", "*.select", "BaseServer.serve_forever", .idle_in = "the server's loop"},
    {"*/concurrent/futures/thread.py", "_worker", NULL, OBJECT_CHANNEL, "a pool of threads"},
    {"*/threading.py", "Condition.wait", "Future.*", .futex_kind = OBJECT_FUTURE},
    {"*/threading.py", "Condition.wait", "Queue.*", .futex_kind = OBJECT_CHANNEL},
    {"*/threading.py", "Condition.wait", "Semaphore.*", .futex_kind = OBJECT_SEMAPHORE},
    {"*/threading.py", "Condition.wait", .futex_kind = OBJECT_CONDITION},
    {"*/threading.py", "Thread.join", .futex_kind = OBJECT_JOIN},
    {"*/threading.py", "Thread._wait_for_tstate_lock", .futex_kind = OBJECT_JOIN},
    {"*/threading.py", "_shutdown", .futex_kind = OBJECT_JOIN},
    {"*/multiprocessing/*", "*", .futex_kind = OBJECT_SEMAPHORE},
};

/* The loops of pools of processes, which are idle anywhere inside a call that takes from a queue.
 */
static const char *const *const POOL_LOOPS = PATTERNS("worker", "_process_worker");
static const char *const *const POOL_TAKERS = PATTERNS("SimpleQueue.get", "Queue.get");

/* These wait on the interpreter's locks too, but not in order to exclude each other. */
static const char *const *const QUEUE_MODULES = PATTERNS("*/_queue.*", "*/_multiprocessing.*");
static const char *const *const QUEUE_FUNCTIONS = PATTERNS("_queue_*", "_multiprocessing_*");

static bool matches(const char *pattern, const char *text)
{
    return runtime_matches_any(PATTERNS(pattern), text);
}

static struct frame_text caller_of(const struct stacks *stacks, const struct names *names,
                                   stack_id id)
{
    const stack_id caller = stacks_frame(stacks, id)->caller;
    return caller ? runtime_frame_text(stacks, names, caller) : (struct frame_text){"", "", ""};
}

static bool is_idle_in_pool(const struct stacks *stacks, const struct names *names, stack_id id)
{
    for (; id; id = stacks_frame(stacks, id)->caller) {
        const struct frame_text frame = runtime_frame_text(stacks, names, id);
        const struct frame_text caller = caller_of(stacks, names, id);
        if (!owns(&frame))
            return false;
        if (owns(&caller) && runtime_matches_any(POOL_LOOPS, caller.function))
            return runtime_matches_any(POOL_TAKERS, frame.function);
    }
    return false;
}

static void read_python_frames(const struct stacks *stacks, const struct names *names, stack_id id,
                               struct stack_traits *traits)
{
    const struct frame_text frame = runtime_frame_text(stacks, names, id);
    const struct frame_text caller = caller_of(stacks, names, id);
    const char *idle_in = is_idle_in_pool(stacks, names, id) ? "a pool of processes" : NULL;
    for (size_t i = 0; i < COUNT_OF(WAIT_RULES) && owns(&frame); i++) {
        const struct wait_rule *rule = &WAIT_RULES[i];
        if (matches(rule->function, frame.function) && matches(rule->file, frame.file) &&
            (!rule->caller || (owns(&caller) && matches(rule->caller, caller.function)))) {
            traits->futex_kind = rule->futex_kind;
            idle_in = idle_in ? idle_in : rule->idle_in;
            break;
        }
    }
    if (idle_in && !traits->reason) {
        traits->reason = REASON_HOUSEKEEPING;
        traits->subject = idle_in;
    }
}

static void refine(const struct stacks *stacks, const struct names *names, stack_id id,
                   struct stack_traits *traits)
{
    enum object_kind kind = traits->futex_kind;
    bool is_queue = false;
    for (; id; id = stacks_frame(stacks, id)->caller) {
        const struct frame_text frame = runtime_frame_text(stacks, names, id);
        if (is_python_frame(&frame)) {
            traits->futex_kind = kind;
            /* A collection that nobody asked for has no place in the program. */
            traits->lacks_callers = !*frame.file && !stacks_frame(stacks, id)->caller;
            read_python_frames(stacks, names, id, traits);
            return;
        }
        if (strcmp(frame.function, PYTHON_RUNTIME.evaluation_loop) == 0) {
            traits->lacks_callers = true;
            return;
        }
        is_queue |= runtime_matches_any(QUEUE_MODULES, frame.module) ||
                    runtime_matches_any(QUEUE_FUNCTIONS, frame.function);
        /* A stripped interpreter has no name for the method that takes a threading.Lock, but no
         * other of its functions waits on a semaphore. */
        if (traits->futex_kind == OBJECT_SEMAPHORE || traits->futex_kind == OBJECT_FUTEX)
            kind = is_queue ? OBJECT_SEMAPHORE : OBJECT_MUTEX;
    }
}

#define COLLECTING(function)                                                                       \
    {                                                                                              \
        (function), .reason = REASON_COLLECTOR, .subject = "CPython"                               \
    }

/* The recorder adds the first frame. The others show in an import, if the build has symbols. */
static const struct frame_rule RULES[] = {
    COLLECTING(PYTHON_COLLECTOR_NAME),
    COLLECTING("gc_collect_main*"),
    COLLECTING("_PyGC_Collect"),
    {0},
};

/* The only futexes inside this variable are the two conditions and two mutexes of the GIL. */
static const struct variable_rule VARIABLES[] = {
    {PYTHON_STATE_SYMBOL, "the GIL",
     "Only one thread runs Python code at a time. Move the holder's work to another process."},
    {0},
};

/* A pool's own loop is not listed: it may be the only Python frame around a task that is in C. */
static const struct running_rule RUNNING_RULES[] = {
    {"Condition.notify_all", .reason = REASON_BROADCAST, .file = "*/threading.py"},
    {"Condition.*", .reason = REASON_SWITCHING, .file = "*/threading.py"},
    {"*", .reason = REASON_HANDING_OVER, .file = "*/queue.py"},
    {"*", .reason = REASON_HANDING_OVER, .file = "*/multiprocessing/queues.py"},
    {"*", .reason = REASON_HANDING_OVER, .file = "*/multiprocessing/connection.py"},
    {"Pool._handle_*", .reason = REASON_HANDING_OVER, .file = "*/multiprocessing/pool.py"},
    {"*Iterator.*", .reason = REASON_HANDING_OVER, .file = "*/multiprocessing/pool.py"},
    {"*Result.*", .reason = REASON_HANDING_OVER, .file = "*/multiprocessing/pool.py"},
    {"Future.*", .reason = REASON_HANDING_OVER, .file = "*/concurrent/futures/*"},
    {"*Executor.submit", .reason = REASON_HANDING_OVER, .file = "*/concurrent/futures/*"},
    {"_ExecutorManagerThread.*", .reason = REASON_HANDING_OVER, .file = "*/concurrent/futures/*"},
    {0},
};

const struct runtime PYTHON_RUNTIME = {
    .name = "Python",
    .modules = PATTERNS("python", "python[23]", "python[23].[0-9]*", "libpython[23]*"),
    .owns = owns,
    .calls_handlers = true,
    .rules = RULES,
    .variables = VARIABLES,
    .refine = refine,
    .evaluation_loop = "_PyEval_EvalFrameDefault",
    .running_rules = RUNNING_RULES,
};
