/* The state of the live view, of which its watcher process starts with a copy. */
#ifndef WW_WATCH_LIVE_STATE_H
#define WW_WATCH_LIVE_STATE_H

#include <sys/types.h>

#include "base/nanos.h"
#include "ingest/scratch.h"

#define LIVE_STALLS_MAX 16

struct live_stall {
    nanos start;
    struct label text; /* with its time of day */
};

struct live {
    pid_t watcher;
    int channel;
    struct scratch scratch;
    struct label notice; /* the last that went wrong; or "" */
    bool ended;          /* no more windows will come */
    bool is_shortened;   /* the last window was, because events come so fast */
    size_t stall_count;
    struct live_stall stalls[LIVE_STALLS_MAX]; /* the newest first */
};

#endif
