/* What whywait knows about the code that programs stand on: the kernel, the C library, and the
 * runtimes of languages. Each is one file in this folder and one row in runtimes.c.
 *
 * A rule applies only to a frame that belongs to its runtime, so what a user calls a function
 * never changes a diagnosis. All patterns are globs, and each list ends with NULL. */
#ifndef WW_MODEL_RUNTIMES_RUNTIMES_H
#define WW_MODEL_RUNTIMES_RUNTIMES_H

#include "model/object_kind.h"
#include "model/reason.h"
#include "model/runtimes/patterns.h"
#include "model/stacks.h"

/* What a frame says about the wait or the sample that it is part of. */
struct frame_rule {
    const char *function;
    enum object_kind futex_kind; /* OBJECT_FUTEX says nothing */
    enum reason_kind reason;
    bool is_own_thread;  /* only the runtime's own threads come here, and nobody waits for those */
    bool borrows_futex;  /* the futex on which it waits for `object` has other uses too */
    const char *subject; /* of the reason; or NULL */
    /* What is waited for, where the futex is the thread's own and so tells nothing; or NULL. */
    const char *object;
};

/* See running.h. A list of them ends with a row that has no function. The first that matches a
 * frame counts. */
struct running_rule {
    const char *function;
    enum reason_kind reason; /* REASON_NONE only gives `subject` to a lock that it calls */
    const char *file;        /* NULL for any */
    const char *subject;     /* or NULL */
};

extern const struct running_rule KERNEL_RUNNING_RULES[];

/* A global variable in which a runtime keeps a lock. */
struct variable_rule {
    const char *prefix; /* of its symbol */
    const char *name;   /* the rest of the symbol follows it, if it ends in a space */
    const char *advice; /* where that for the program's own locks does not apply; or NULL */
};

/* A frame's names, each "" if unknown. */
struct frame_text {
    const char *function, *module, *file;
};

/* A pool of threads that a runtime keeps, one for each process. */
struct pool_rule {
    const char *name, *advice;
    const char *const *modules; /* the base names of those that may hold it */
    /* Whether a thread that was started in this frame is one of its. */
    bool (*is_entry)(const struct frame_text *frame);
};

/* What the frames inside the program's own say. Within a runtime the innermost rule wins. A runtime
 * that calls another knows better than it, but the kernel's reason outranks all. */
struct stack_traits {
    enum object_kind futex_kind;
    enum reason_kind reason;
    const char *subject;
    const char *object;
    bool borrows_futex;
    bool is_own_thread;
    bool in_musl;       /* whose futexes do not hold the values that the same kinds do elsewhere */
    bool lacks_callers; /* an interpreter was running code whose frames are not in the stack */
};

struct runtime {
    const char *name;
    /* A frame is the runtime's if any of these five says so. */
    const char *const *modules;        /* the base name of its module */
    const char *const *files;          /* the path of its source */
    const char *const *bare_functions; /* reserved names, which count where the source is unknown */
    /* Names that a user may use too. They count only where the source is unknown and the program
     * is linked statically, so that no module tells the runtime from the program. */
    const char *const *linked_functions;
    bool (*owns)(const struct frame_text *frame); /* for what patterns cannot say; or NULL */

    const struct frame_rule *rules;           /* ends with a row that has no function */
    const struct running_rule *running_rules; /* or NULL */
    const struct variable_rule *variables;    /* ends with a row that has no prefix; or NULL */
    const struct pool_rule *pool;             /* or NULL */
    /* Corrects what the rules said of a stack, given the runtime's innermost frame; or NULL. */
    void (*refine)(const struct stacks *stacks, const struct names *names, stack_id id,
                   struct stack_traits *traits);
    const char *evaluation_loop; /* the native function that runs interpreted code; or NULL */
    bool calls_handlers;         /* its own library has servers, which call the user's code */
    bool spins_unnamed;          /* its spin loops are worth finding where it is stripped */
};

/* The name that is given to a function that has none, but has a CPU's instruction for spinning. */
#define SPIN_LOOP_NAME "(spin loop)"

extern const struct runtime KERNEL_RUNTIME, C_RUNTIME, CXX_RUNTIME, RUST_RUNTIME, GO_RUNTIME,
    OPENMP_RUNTIME, PYTHON_RUNTIME, JVM_RUNTIME, NODE_RUNTIME, RUBY_RUNTIME;

/* NULL for a frame of the program, or of a library that is no runtime. `id` is not 0. */
const struct runtime *runtime_of_frame(const struct stacks *stacks, const struct names *names,
                                       stack_id id);
struct stack_traits runtime_traits(const struct stacks *stacks, const struct names *names,
                                   stack_id id);
struct frame_text runtime_frame_text(const struct stacks *stacks, const struct names *names,
                                     stack_id id);
/* The runtime whose library the file is; or NULL. */
const struct runtime *runtime_of_module(const char *path);
bool runtime_module_is_musl(const char *path);
/* What users call the lock that a runtime keeps in this variable; "" if it is no such variable. */
struct label runtime_lock_name(const char *symbol);
/* What to try when the lock of that name is contended; NULL if its runtime has nothing to say. */
const char *runtime_lock_advice(const char *name);
bool runtime_module_has_pool(const char *path);
/* The pool that a thread with this stack is in; NULL if none, or if the stack is cut short. */
const struct pool_rule *runtime_pool_of_stack(const struct stacks *stacks,
                                              const struct names *names, stack_id id);
/* The `managed` frames, and inside them those of `native` that the managed code called. The rest of
 * `native`, from an evaluation loop or from generated code outwards, is dropped. */
stack_id runtime_join_stacks(struct stacks *stacks, const struct names *names, stack_id managed,
                             stack_id native);
#endif
