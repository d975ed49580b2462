/* The command being recorded. It is forked at once and held back until all is ready. */
#ifndef WW_RECORD_COMMAND_H
#define WW_RECORD_COMMAND_H

#include <pwd.h>

#include "record/preload/preload_host.h"
#include "record/signals.h"

/* As a shell gives them. The dynamic loader also fails with the second. */
#define STATUS_NOT_RUNNABLE 126
#define STATUS_NOT_FOUND 127

struct child {
    pid_t pid; /* 0 if there is none */
    int gate;
    bool loads_library;     /* its environment names the preload library */
    bool runs_with_library; /* and its exec succeeded */
    bool reaped;
    int status; /* as a shell would give it */
};

/* With no `user` it runs as we do. It gets the signals that we had at our start. If it cannot load
 * `library` it will run without, and `warning` says why. */
bool child_prepare(struct child *child, char **argv, const struct passwd *user,
                   const struct preload_host *library, const struct signals *signals,
                   struct error *warning, struct error *error);
bool child_release(struct child *child, struct error *error);
/* Leaves it unreaped, so that /proc still has its accounts. */
bool child_has_exited(const struct child *child);
/* Waits for it. One that was never released exits without running anything. */
void child_reap(struct child *child);

#endif
