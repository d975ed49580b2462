/* The standard library of C++, which is largely compiled into the program. */
#include "model/runtimes/runtimes.h"

const struct runtime CXX_RUNTIME = {
    .name = "C++",
    .modules = PATTERNS("libstdc++*", "libc++*"),
    .files = PATTERNS("*/include/c++/*"),
    .functions = PATTERNS("std::*", "__gthread*", "__gnu_cxx::*"),
};
