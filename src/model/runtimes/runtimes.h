/* What whywait knows about the code that programs stand on: the kernel, the C library, and the
 * runtimes of languages. Each is one file in this folder and one row in runtimes.c.
 *
 * A rule applies only to a frame that belongs to its runtime, so what a user calls a function
 * never changes a diagnosis. All patterns are globs, and each list ends with NULL. */
#ifndef WW_MODEL_RUNTIMES_RUNTIMES_H
#define WW_MODEL_RUNTIMES_RUNTIMES_H

#include "model/object_kind.h"
#include "model/stacks.h"

/* What a frame says about the wait or the sample that it is part of. */
struct frame_rule {
    const char *function;
    enum object_kind futex_kind; /* OBJECT_FUTEX says nothing */
    enum reason_kind reason;
    const char *subject; /* of the reason; or NULL */
};

struct runtime {
    const char *name;
    /* A frame is the runtime's if any of these four matches it. */
    const char *const *modules;        /* the base name of its module */
    const char *const *files;          /* the path of its source */
    const char *const *functions;      /* names that the language reserves */
    const char *const *bare_functions; /* names that count only where the source is unknown */
    const struct frame_rule *rules;    /* ends with a row that has no function */
};

/* What the frames inside the program's own say. Within a runtime the innermost rule wins. A runtime
 * that calls another knows better than it, but the kernel's reason outranks all. */
struct stack_traits {
    enum object_kind futex_kind;
    enum reason_kind reason;
    const char *subject;
};

extern const struct runtime KERNEL_RUNTIME, C_RUNTIME, CXX_RUNTIME, RUST_RUNTIME, GO_RUNTIME,
    OPENMP_RUNTIME;

/* NULL for a frame of the program, or of a library that is no runtime. `id` is not 0. */
const struct runtime *runtime_of_frame(const struct stacks *stacks, const struct names *names,
                                       stack_id id);
struct stack_traits runtime_traits(const struct stacks *stacks, const struct names *names,
                                   stack_id id);
/* `patterns` may be NULL. */
bool runtime_matches_any(const char *const *patterns, const char *text);

#define PATTERNS(...) ((const char *const[]){__VA_ARGS__, NULL})

#endif
