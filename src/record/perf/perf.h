/* What perf_event_open adds: mappings, CPU samples, and either the stacks at which threads go to
 * sleep or, with no tracefs, their switches. */
#ifndef WW_RECORD_PERF_H
#define WW_RECORD_PERF_H

#include "base/error.h"
#include "record/proc/proc.h"
#include "symbols/symbols.h"

struct perf;

struct perf_request {
    const struct ids *tids; /* with those that they create; NULL for the whole machine */
    bool beside_ftrace;
    bool samples;
};

struct perf *perf_open(struct trace *trace, struct symbols *symbols,
                       const struct perf_request *request, struct error *error);
/* Takes the records before `until`. */
void perf_drain(struct perf *perf, nanos until, struct events *out);
/* Switches have become so frequent that events on threads cost too much, even when disabled. */
void perf_throttle_stacks(struct perf *perf);
void perf_close(struct perf *perf);

#endif
