/* The kernel's scheduler and system-call events, through tracefs instances of our own. Nothing
 * outside them is changed, and they are removed however we end. */
#ifndef WW_RECORD_FTRACE_H
#define WW_RECORD_FTRACE_H

#include "base/error.h"
#include "model/event.h"
#include "record/proc/proc.h"

struct ftrace;

/* Ready, but not yet tracing. It first removes what killed recorders left. */
struct ftrace *ftrace_open(struct trace *trace, uint32_t buffer_mb, bool whole_machine,
                           struct error *error);
/* These threads, and all that they go on to create. */
bool ftrace_follow(struct ftrace *ftrace, const struct ids *tids, struct error *error);
void ftrace_switch(struct ftrace *ftrace, bool on);
void ftrace_switch_call(struct ftrace *ftrace, const char *name, bool on);
void ftrace_list_buffers(const struct ftrace *ftrace, struct ids *descriptors);
/* Adds all events up to `until`, and perhaps a few more. */
void ftrace_drain(struct ftrace *ftrace, nanos until, struct events *out);
/* Takes all of a round's events, and keeps other programs' traffic from costing much. */
void ftrace_filter_arrivals(struct ftrace *ftrace, const struct events *events);
void ftrace_close(struct ftrace *ftrace);

#endif
