/* Go's runtime and the packages close to it. A user's package has a longer import path. */
#include "model/runtimes/runtimes.h"

const struct runtime GO_RUNTIME = {
    .name = "Go",
    .functions = PATTERNS("runtime.*", "runtime/internal/*", "sync.*", "syscall.*", "internal/*"),
};
