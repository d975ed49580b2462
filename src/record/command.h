/* The command being recorded. It is forked at once and held back until all is ready. */
#ifndef WW_RECORD_COMMAND_H
#define WW_RECORD_COMMAND_H

#include <pwd.h>

#include "base/error.h"
#include "model/endings.h"
#include "record/signals.h"

/* As a shell gives them. The dynamic loader also fails with the second. */
#define STATUS_NOT_RUNNABLE 126
#define STATUS_NOT_FOUND 127

struct child {
    pid_t pid; /* 0 if there is none */
    int gate;
    struct error warning; /* from the plan's `enter` */
    bool has_run;         /* its exec succeeded */
    bool reaped;
    struct process_end ending;
    int status; /* as a shell would give it */
};

struct child_plan {
    char **argv;
    const struct passwd *user;     /* NULL to run it as we do */
    const struct signals *signals; /* it gets those that we had at our start */
    /* Runs in the new process, as that user. The command runs even if this fills in `warning`. */
    void (*enter)(const void *context, char **argv, struct error *warning);
    const void *context;
};

bool child_prepare(struct child *child, const struct child_plan *plan, struct error *error);
bool child_release(struct child *child, struct error *error);
/* Leaves it unreaped, so that /proc still has its accounts. */
bool child_has_exited(const struct child *child);
/* Waits for it. One that was never released exits without running anything. */
void child_reap(struct child *child);

#endif
