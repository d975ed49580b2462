/* Node: V8, libuv, and the JavaScript that is built into it. */
#include <string.h>

#include "model/runtimes/generated.h"
#include "model/runtimes/runtimes.h"

#define OWN_THREAD(function)                                                                       \
    {                                                                                              \
        (function), .reason = REASON_HOUSEKEEPING, .is_own_thread = true                           \
    }
#define COLLECTING(function)                                                                       \
    {                                                                                              \
        (function), .reason = REASON_COLLECTOR, .subject = "V8"                                    \
    }

static const struct frame_rule RULES[] = {
    COLLECTING("v8::internal::Heap::CollectGarbage*"),
    COLLECTING("v8::internal::IncrementalMarking::*Step*"),
    OWN_THREAD("node::*PlatformWorkerThread"),
    OWN_THREAD("node::*DelayedTaskScheduler::*"),
    OWN_THREAD("node::inspector::*StartIoThreadMain"),
    {0},
};

static bool is_node(const char *module)
{
    return runtime_matches_any(PATTERNS("node", "nodejs"), basename(module));
}

/* The program `node` also holds OpenSSL and zlib, whose frames say what a thread of the pool does.
 * Its `worker` is that of libuv's pool. */
static bool owns(const struct frame_text *frame)
{
    if (strcmp(frame->module, JAVASCRIPT_MODULE) == 0)
        return strncmp(frame->file, "node:", strlen("node:")) == 0;
    if (!is_node(frame->module))
        return false;
    return runtime_matches_any(PATTERNS("*deps/uv/*"), frame->file) ||
           runtime_matches_any(PATTERNS("v8::*", "node::*", "*node::*", "Builtins_*", "cppgc::*",
                                        "heap::base::*", "uv_*", "worker", "main", "_start"),
                               frame->function);
}

/* A shared libuv may be stripped, but it starts no threads other than the pool's. */
static bool is_pools_entry(const struct frame_text *frame)
{
    return strcmp(frame->function, "worker") == 0 ||
           runtime_matches_any(PATTERNS("libuv.so*"), basename(frame->module));
}

static const struct pool_rule POOL = {
    .name = "libuv's pool",
    .advice = "File calls, name look-ups, crypto and zlib share it. Run fewer long tasks at once, "
              "or raise UV_THREADPOOL_SIZE.",
    .modules = PATTERNS("node", "nodejs", "libnode.so*", "libuv.so*"),
    .is_entry = is_pools_entry,
};

static bool is_pool_idle(const struct stacks *stacks, const struct names *names, stack_id id)
{
    const stack_id caller = stacks_frame(stacks, id)->caller;
    if (!caller || strcmp(runtime_frame_text(stacks, names, id).function, "uv_cond_wait") != 0)
        return false;
    const struct frame_text frame = runtime_frame_text(stacks, names, caller);
    return is_pools_entry(&frame);
}

/* libuv's loop and pool call what they have to do from the functions in which they are idle, so it
 * is the function that libuv waits in that tells. */
static void refine(const struct stacks *stacks, const struct names *names, stack_id id,
                   struct stack_traits *traits)
{
    const char *function = runtime_frame_text(stacks, names, id).function;
    if (!traits->reason &&
        (is_pool_idle(stacks, names, id) || strcmp(function, "uv__io_poll") == 0))
        traits->reason = REASON_HOUSEKEEPING;
}

const struct runtime NODE_RUNTIME = {
    .name = "Node",
    .modules = PATTERNS("libnode.so*", "libuv.so*"),
    .owns = owns,
    .calls_handlers = true,
    .rules = RULES,
    .pool = &POOL,
    .refine = refine,
};
