/* What the user asked to have recorded, and how. */
#ifndef WW_RECORD_REQUEST_H
#define WW_RECORD_REQUEST_H

#include <pwd.h>
#include <stdbool.h>

#include "base/nanos.h"
#include "record/selection/selectors.h"

struct record_request {
    char **command;
    struct selectors selectors; /* of running processes */
    bool whole_machine;         /* perhaps while `command` runs */
    const struct passwd *user;  /* to run the command as; NULL for ourselves */
    nanos duration;             /* 0 for no limit */
    uint32_t buffer_mb;         /* for each CPU; 0 for the default */
    bool agent;                 /* load it into the JVMs that are running already */
    bool keeps_arguments;       /* whole command lines, and not only their safe words */
    bool reads_names;           /* of requests, from their first bytes */
    bool no_preload, no_kernel, no_bpf, no_samples;
    bool full;        /* every event, whatever it costs */
    bool counts_only; /* of the whole machine's requests, with no detail at all */
    /* Set by those who watch for stalls of this length: shorter requests need not count as slow.
     * Without it, all of the recording is kept. */
    nanos stall;
    bool only_stalls; /* nobody looks at the time between those stalls */
};

/* Whether detail may be left out to keep the cost down. A command is always recorded whole. */
static inline bool request_has_budget(const struct record_request *request)
{
    return !request->full && (request->whole_machine || !request->command);
}

#endif
