/* The OpenMP runtimes of GCC and LLVM, whose threads spin for a while before they sleep. Their
 * entry points jump to the functions that spin, so in a stripped library no name shows it. */
#include "model/runtimes/runtimes.h"

static const struct frame_rule RULES[] = {
    {"gomp_*barrier_wait*", .futex_kind = OBJECT_BARRIER, .reason = REASON_SPIN},
    {"gomp_mutex_lock*", .futex_kind = OBJECT_MUTEX, .reason = REASON_SPIN},
    {"do_spin", .reason = REASON_SPIN},
    {"*kmp_wait*", .reason = REASON_SPIN},
    {"*kmp_hyper_barrier*", .futex_kind = OBJECT_BARRIER, .reason = REASON_SPIN},
    {"__kmp_acquire_*_lock*", .reason = REASON_SPIN},
    {"__kmpc_critical*", .reason = REASON_SPIN, .subject = "a critical section"},
    {"__kmpc_barrier", .futex_kind = OBJECT_BARRIER, .reason = REASON_SPIN, .subject = "a barrier"},
    {SPIN_LOOP_NAME, .reason = REASON_SPIN},
    {0},
};

static const struct variable_rule VARIABLES[] = {
    {".gomp_critical_user_", "critical section ", NULL},
    {0},
};

const struct runtime OPENMP_RUNTIME = {
    .name = "OpenMP",
    .modules = PATTERNS("libgomp*", "libomp.*", "libomp5*", "libomp-*", "libiomp*"),
    .files = PATTERNS("*/libgomp/*", "*/openmp/runtime/src/*"),
    .bare_functions = PATTERNS("__kmp*"),
    .linked_functions = PATTERNS("gomp_*", "GOMP_*"),
    .rules = RULES,
    .variables = VARIABLES,
    .spins_unnamed = true,
};
