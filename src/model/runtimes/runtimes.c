#include "model/runtimes/runtimes.h"

#include <fnmatch.h>
#include <string.h>

#include "model/runtimes/kernel.h"

/* The first that claims a frame has it. */
static const struct runtime *const RUNTIMES[] = {&OPENMP_RUNTIME, &GO_RUNTIME, &RUST_RUNTIME,
                                                 &CXX_RUNTIME, &C_RUNTIME};

/* Nearly every pattern fails at its first letter, which is much cheaper to try than fnmatch. */
static bool matches(const char *pattern, const char *text)
{
    return (*pattern == *text || *pattern == '*') && fnmatch(pattern, text, 0) == 0;
}

bool runtime_matches_any(const char *const *patterns, const char *text)
{
    while (patterns && *patterns && !matches(*patterns, text))
        patterns++;
    return patterns && *patterns;
}

const struct runtime *runtime_of_frame(const struct stacks *stacks, const struct names *names,
                                       stack_id id)
{
    const struct frame *frame = stacks_frame(stacks, id);
    if (frame->in_kernel)
        return &KERNEL_RUNTIME;
    const char *module = basename(names_text(names, frame->module));
    const char *file = names_text(names, frame->file);
    const char *function = names_text(names, frame->function);
    function += *function == '<'; /* Rust writes a method of a trait as <Type as Trait>::method. */
    for (size_t i = 0; i < COUNT_OF(RUNTIMES); i++) {
        const struct runtime *runtime = RUNTIMES[i];
        if (runtime_matches_any(runtime->modules, module) ||
            runtime_matches_any(runtime->functions, function) ||
            (*file ? runtime_matches_any(runtime->files, file)
                   : runtime_matches_any(runtime->bare_functions, function)))
            return runtime;
    }
    return NULL;
}

static const struct frame_rule *rule_for(const struct runtime *runtime, const char *function)
{
    for (const struct frame_rule *rule = runtime->rules; rule && rule->function; rule++)
        if (matches(rule->function, function))
            return rule;
    return NULL;
}

struct stack_traits runtime_traits(const struct stacks *stacks, const struct names *names,
                                   stack_id id)
{
    const struct kernel_traits kernel = kernel_traits(stacks, names, id);
    struct stack_traits traits = {.reason = kernel.reason};
    if (kernel.reason == REASON_KERNEL_LOCK)
        traits.subject = KERNEL_LOCKS[kernel.lock].name;
    const struct runtime *kind_from = NULL;
    const struct runtime *reason_from = kernel.reason ? &KERNEL_RUNTIME : NULL;
    for (; id; id = stacks_frame(stacks, id)->caller) {
        const struct runtime *runtime = runtime_of_frame(stacks, names, id);
        const name_id function = stacks_frame(stacks, id)->function;
        if (!runtime && function)
            break;
        const struct frame_rule *rule =
            runtime ? rule_for(runtime, names_text(names, function)) : NULL;
        if (rule && rule->futex_kind != OBJECT_FUTEX && runtime != kind_from) {
            traits.futex_kind = rule->futex_kind;
            kind_from = runtime;
        }
        if (rule && rule->reason && runtime != reason_from && reason_from != &KERNEL_RUNTIME) {
            traits.reason = rule->reason;
            traits.subject = rule->subject;
            reason_from = runtime;
        }
    }
    return traits;
}
