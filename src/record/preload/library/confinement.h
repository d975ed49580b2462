/* What the program has done to confine itself, as far as it bears on the library. */
#ifndef WW_RECORD_PRELOAD_CONFINEMENT_H
#define WW_RECORD_PRELOAD_CONFINEMENT_H

#include <stdbool.h>
#include <sys/resource.h>

struct confinement {
    bool sandboxed;      /* a seccomp filter may kill the process for any system call of ours */
    bool children_apart; /* they will be in another pid namespace, which we could not name */
};

extern struct confinement confinement;

/* These two make a system call. */
rlim_t confinement_limit(int resource);
/* Whether its limit on addresses is so tight that our buffers could be what makes it run out. */
bool confinement_lacks_addresses(void);

#endif
