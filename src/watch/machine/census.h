/* Counts and times the requests of every service on the machine, in a process of its own, since a
 * recorder keeps its process's signals to itself. */
#ifndef WW_WATCH_MACHINE_CENSUS_H
#define WW_WATCH_MACHINE_CENSUS_H

#include <sys/types.h>

#include "base/error.h"
#include "record/request.h"
#include "watch/machine/tallies.h"

/* A zeroed one is not running. */
struct census {
    pid_t counter;
    int channel;
    bool is_sampled;        /* the counts are estimates, from windows */
    struct label source;    /* which is in use, and why */
    struct error failure;   /* why it does not count; or "" */
    struct tallies tallies; /* of the last seconds, the oldest first */
    VEC(struct census_period) periods;
};

/* What one report was of. */
struct census_period {
    nanos start, end;
    nanos seen; /* the part in which requests were counted */
};

/* `request` gives the options and the length of a stall. */
void census_start(struct census *census, const struct record_request *request);
/* Takes what has been reported, and forgets what ended before `since`. It never waits. */
void census_update(struct census *census, nanos since);
void census_stop(struct census *census);

#endif
