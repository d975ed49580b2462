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
    return is_node(frame->module) &&
           runtime_matches_any(PATTERNS("v8::*", "node::*", "*node::*", "Builtins_*", "cppgc::*",
                                        "heap::base::*", "uv_*", "worker", "main", "_start"),
                               frame->function);
}

/* libuv's loop and pool call what they have to do from the functions in which they are idle, so it
 * is the function that libuv waits in that tells. */
static void refine(const struct stacks *stacks, const struct names *names, stack_id id,
                   struct stack_traits *traits)
{
    const char *function = runtime_frame_text(stacks, names, id).function;
    const stack_id caller = stacks_frame(stacks, id)->caller;
    const bool pool_is_idle =
        strcmp(function, "uv_cond_wait") == 0 && caller &&
        strcmp(runtime_frame_text(stacks, names, caller).function, "worker") == 0;
    if (!traits->reason && (pool_is_idle || strcmp(function, "uv__io_poll") == 0))
        traits->reason = REASON_HOUSEKEEPING;
}

const struct runtime NODE_RUNTIME = {
    .name = "Node",
    .modules = PATTERNS("libnode.so*", "libuv.so*"),
    .owns = owns,
    .rules = RULES,
    .refine = refine,
};
