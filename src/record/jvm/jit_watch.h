/* Follows the recorded processes that generate code, such as JVMs and Node: it reads their agents,
 * notes whose code has no names, and removes the perf maps that were written only for us. */
#ifndef WW_RECORD_JIT_WATCH_H
#define WW_RECORD_JIT_WATCH_H

#include "record/jvm/jvm_reader.h"

/* Zeroed but for its first two fields, it is ready. */
struct jit_watch {
    struct trace *trace;
    struct symbols *symbols;
    size_t seen; /* of the spaces' generators */
    VEC(struct jit_process) processes;
};

/* Appends what the agents have noted since the recording `began`. */
void jit_watch_round(struct jit_watch *watch, nanos began, struct events *out);
/* Stops the agents. It may be called again, once the command has ended. */
void jit_watch_stop(struct jit_watch *watch);

#endif
