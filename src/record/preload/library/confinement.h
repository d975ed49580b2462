/* What the program has done to confine itself, as far as it bears on the library. */
#ifndef WW_RECORD_PRELOAD_CONFINEMENT_H
#define WW_RECORD_PRELOAD_CONFINEMENT_H

#include <stdbool.h>

struct confinement {
    bool sandboxed;      /* a seccomp filter may kill the process for any system call of ours */
    bool children_apart; /* they will be in another pid namespace, which we could not name */
};

extern struct confinement confinement;

#endif
