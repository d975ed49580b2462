/* Turns events in time order into the slices of threads and CPUs, and fills in the trace's
 * threads, processes and objects. It infers the states of the kernel's threads, and takes those of
 * stated timelines as they are given. One trace may have both. */
#ifndef WW_TRACK_TRACKER_H
#define WW_TRACK_TRACKER_H

#include "model/event.h"
#include "model/trace.h"

struct tracker;

struct tracker *tracker_new(struct trace *trace, struct slice_sink sink, struct job_sink jobs);
struct event_sink tracker_sink(struct tracker *tracker);
/* Ends every open slice and names the objects. The trace is complete only after this. */
void tracker_finish(struct tracker *tracker);
void tracker_free(struct tracker *tracker);

#endif
