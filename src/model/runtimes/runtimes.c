#include "model/runtimes/runtimes.h"

#include <string.h>

#include "model/runtimes/generated.h"
#include "model/runtimes/kernel.h"

/* Its frames are marked as such, and kernel.c has its rules. */
const struct runtime KERNEL_RUNTIME = {.name = "Linux", .running_rules = KERNEL_RUNNING_RULES};

/* The first that claims a frame has it. */
static const struct runtime *const RUNTIMES[] = {&JVM_RUNTIME, &NODE_RUNTIME,   &OPENMP_RUNTIME,
                                                 &GO_RUNTIME,  &PYTHON_RUNTIME, &RUST_RUNTIME,
                                                 &CXX_RUNTIME, &RUBY_RUNTIME,   &C_RUNTIME};

struct frame_text runtime_frame_text(const struct stacks *stacks, const struct names *names,
                                     stack_id id)
{
    const struct frame *frame = stacks_frame(stacks, id);
    return (struct frame_text){names_text(names, frame->function), names_text(names, frame->module),
                               names_text(names, frame->file)};
}

static bool is_in_c_library(const struct stacks *stacks, const struct names *names, stack_id id)
{
    return runtime_matches_any(C_RUNTIME.modules,
                               basename(names_text(names, stacks_frame(stacks, id)->module)));
}

/* Every thread of such a program starts in the shared C library. */
static bool is_linked_dynamically(const struct stacks *stacks, const struct names *names,
                                  stack_id id)
{
    for (; id; id = stacks_frame(stacks, id)->caller)
        if (is_in_c_library(stacks, names, id))
            return true;
    return false;
}

/* COUNT_OF(RUNTIMES) if the file is no runtime's. */
static size_t row_of_module(const char *path)
{
    const char *name = basename(path);
    size_t row = 0;
    while (row < COUNT_OF(RUNTIMES) && !runtime_matches_any(RUNTIMES[row]->modules, name))
        row++;
    return row;
}

const struct runtime *runtime_of_module(const char *path)
{
    const size_t row = row_of_module(path);
    return row < COUNT_OF(RUNTIMES) ? RUNTIMES[row] : NULL;
}

/* Debian calls it libc.so, in a folder whose name ends in musl. */
bool runtime_module_is_musl(const char *path)
{
    return strstr(path, "musl") && runtime_of_module(path) == &C_RUNTIME;
}

const struct runtime *runtime_of_frame(const struct stacks *stacks, const struct names *names,
                                       stack_id id)
{
    if (stacks_frame(stacks, id)->in_kernel)
        return &KERNEL_RUNTIME;
    const struct frame_text frame = runtime_frame_text(stacks, names, id);
    const size_t row = row_of_module(frame.module);
    if (row < COUNT_OF(RUNTIMES))
        return RUNTIMES[row];
    /* Rust writes a method of a trait as <Type as Trait>::method. */
    const char *function = frame.function + (*frame.function == '<');
    for (size_t i = 0; i < COUNT_OF(RUNTIMES); i++) {
        const struct runtime *runtime = RUNTIMES[i];
        if ((runtime->owns && runtime->owns(&frame)) ||
            (*frame.file ? runtime_matches_any(runtime->files, frame.file)
                         : runtime_matches_any(runtime->bare_functions, function) ||
                               (runtime_matches_any(runtime->linked_functions, function) &&
                                !is_linked_dynamically(stacks, names, id))))
            return runtime;
    }
    return NULL;
}

struct label runtime_lock_name(const char *symbol)
{
    for (size_t i = 0; i < COUNT_OF(RUNTIMES); i++) {
        for (const struct variable_rule *rule = RUNTIMES[i]->variables; rule && rule->prefix;
             rule++) {
            if (strncmp(symbol, rule->prefix, strlen(rule->prefix)) != 0)
                continue;
            const char *rest = symbol + strlen(rule->prefix);
            if (!*rest || rule->name[strlen(rule->name) - 1] == ' ')
                return label("%s%.*s", rule->name, (int)strcspn(rest, "."), rest);
        }
    }
    return (struct label){0};
}

const char *runtime_lock_advice(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(RUNTIMES); i++)
        for (const struct variable_rule *rule = RUNTIMES[i]->variables; rule && rule->prefix;
             rule++)
            if (strcmp(rule->name, name) == 0)
                return rule->advice;
    return NULL;
}

static const struct frame_rule *rule_for(const struct runtime *runtime, const char *function)
{
    for (const struct frame_rule *rule = runtime->rules; rule && rule->function; rule++)
        if (runtime_matches(rule->function, function))
            return rule;
    return NULL;
}

struct stack_traits runtime_traits(const struct stacks *stacks, const struct names *names,
                                   stack_id id)
{
    const struct kernel_traits kernel = kernel_traits(stacks, names, id);
    struct stack_traits traits = {.reason = kernel.reason, .subject = kernel.subject};
    const struct runtime *kind_from = NULL;
    const struct runtime *reason_from = kernel.reason ? &KERNEL_RUNTIME : NULL;
    const struct runtime *refiner = NULL;
    stack_id refined = 0;
    for (; id; id = stacks_frame(stacks, id)->caller) {
        const struct runtime *runtime = runtime_of_frame(stacks, names, id);
        const name_id function = stacks_frame(stacks, id)->function;
        if (!runtime && function)
            break;
        if (runtime && runtime->refine && !refiner) {
            refiner = runtime;
            refined = id;
        }
        const struct frame_rule *rule =
            runtime ? rule_for(runtime, names_text(names, function)) : NULL;
        if (rule && rule->futex_kind != OBJECT_FUTEX && runtime != kind_from) {
            traits.futex_kind = rule->futex_kind;
            traits.object = rule->object;
            traits.borrows_futex = rule->borrows_futex;
            kind_from = runtime;
        }
        traits.in_musl |= runtime_module_is_musl(runtime_frame_text(stacks, names, id).module);
        traits.is_own_thread |= rule && rule->is_own_thread;
        if (rule && rule->reason && runtime != reason_from && reason_from != &KERNEL_RUNTIME) {
            traits.reason = rule->reason;
            traits.subject = rule->subject;
            reason_from = runtime;
        }
    }
    if (refiner)
        refiner->refine(stacks, names, refined, &traits);
    return traits;
}

static const struct pool_rule *pool_in_module(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(RUNTIMES); i++)
        if (RUNTIMES[i]->pool && runtime_matches_any(RUNTIMES[i]->pool->modules, basename(path)))
            return RUNTIMES[i]->pool;
    return NULL;
}

bool runtime_module_has_pool(const char *path)
{
    return pool_in_module(path);
}

/* The frame in which the C library started the thread; 0 if the stack does not reach that far. */
static stack_id entry_of(const struct stacks *stacks, const struct names *names, stack_id id)
{
    stack_id entry = 0;
    for (; id; id = stacks_frame(stacks, id)->caller)
        entry = is_in_c_library(stacks, names, id) ? entry : id;
    return entry && stacks_frame(stacks, entry)->caller ? entry : 0;
}

const struct pool_rule *runtime_pool_of_stack(const struct stacks *stacks,
                                              const struct names *names, stack_id id)
{
    const stack_id entry = entry_of(stacks, names, id);
    if (!entry)
        return NULL;
    const struct frame_text frame = runtime_frame_text(stacks, names, entry);
    const struct pool_rule *pool = pool_in_module(frame.module);
    return pool && pool->is_entry(&frame) ? pool : NULL;
}

static bool runs_managed_code(const struct frame_text *frame)
{
    for (size_t i = 0; i < COUNT_OF(RUNTIMES); i++)
        if (RUNTIMES[i]->evaluation_loop &&
            strcmp(RUNTIMES[i]->evaluation_loop, frame->function) == 0)
            return true;
    return strcmp(frame->module, GENERATED_MODULE) == 0 ||
           strcmp(frame->module, JAVA_MODULE) == 0 || strcmp(frame->module, JVM_STUBS_MODULE) == 0;
}

stack_id runtime_join_stacks(struct stacks *stacks, const struct names *names, stack_id managed,
                             stack_id native)
{
    stack_id inner[STACK_MAX_DEPTH];
    size_t depth = 0;
    for (; native && depth < STACK_MAX_DEPTH; native = stacks_frame(stacks, native)->caller) {
        const struct frame_text frame = runtime_frame_text(stacks, names, native);
        if (runs_managed_code(&frame))
            break;
        inner[depth++] = native;
    }
    while (depth) {
        struct frame frame = *stacks_frame(stacks, inner[--depth]);
        frame.caller = managed;
        managed = stacks_add(stacks, &frame);
    }
    return managed;
}
