/* The OpenMP runtimes of GCC and LLVM, whose threads spin for a while before they sleep. */
#include "model/runtimes/runtimes.h"

static const struct frame_rule RULES[] = {
    {"gomp_*barrier_wait*", .futex_kind = OBJECT_BARRIER, .reason = REASON_SPIN},
    {"do_spin", .reason = REASON_SPIN},
    {"*kmp_wait*", .reason = REASON_SPIN},
    {"*kmp_hyper_barrier*", .futex_kind = OBJECT_BARRIER, .reason = REASON_SPIN},
    {0},
};

const struct runtime OPENMP_RUNTIME = {
    .name = "OpenMP",
    .modules = PATTERNS("libgomp*", "libomp*", "libiomp*"),
    .bare_functions = PATTERNS("gomp_*", "GOMP_*", "__kmp*"),
    .rules = RULES,
};
