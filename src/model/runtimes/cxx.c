/* The standard library of C++, which is largely compiled into the program. Its mutexes and
 * conditions are the C library's. The rest wait on bare futexes. */
#include "model/runtimes/runtimes.h"

static const struct frame_rule RULES[] = {
    {"std::__atomic_futex_unsigned*", .futex_kind = OBJECT_FUTURE},
    {"std::__future_base::*wait*", .futex_kind = OBJECT_FUTURE},
    {"std::*__assoc_sub_state::*wait", .futex_kind = OBJECT_FUTURE},
    {"std::*latch::wait", .futex_kind = OBJECT_BARRIER},
    {"std::*barrier*::wait", .futex_kind = OBJECT_BARRIER},
    {"std::*semaphore*acquire*", .futex_kind = OBJECT_SEMAPHORE},
    {"__cxa_guard_acquire", .futex_kind = OBJECT_MUTEX},
    {0},
};

const struct runtime CXX_RUNTIME = {
    .name = "C++",
    .modules = PATTERNS("libstdc++*", "libc++*"),
    .files = PATTERNS("*/include/c++/*", "*/libstdc++-v3/*", "*/libcxx/src/*"),
    .bare_functions = PATTERNS("std::*", "__gthread*", "__gnu_cxx::*"),
    .rules = RULES,
};
