/* Finds the CPython interpreters among the recorded processes, and reads the frames of their
 * threads a few hundred times a second. Each read becomes an EVENT_FRAMES, and the tracker decides
 * what it belongs to. Nothing is loaded into a process, and no thread is stopped. */
#ifndef WW_RECORD_PYTHON_WATCH_H
#define WW_RECORD_PYTHON_WATCH_H

#include "symbols/symbols.h"

/* One that is zeroed but for its first three fields is ready. */
struct python_watch {
    struct trace *trace;
    struct symbols *symbols;
    bool takes_samples;
    size_t modules_seen;
    VEC(struct python_build) builds;
    VEC(struct python_process) processes;
    nanos search_due, read_due, last_read;
};

/* Looks for interpreters that have come or gone. Call it once a round. */
void python_watch_search(struct python_watch *watch);
/* When python_watch_read is next wanted; NANOS_MAX while there is no interpreter. */
nanos python_watch_due(const struct python_watch *watch);
void python_watch_read(struct python_watch *watch, struct events *out);
void python_watch_free(struct python_watch *watch);

#endif
