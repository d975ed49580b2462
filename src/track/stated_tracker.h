/* The tracker's counterpart for a source that states what each thread does, so that nothing is to
 * be inferred. Its events name threads, objects and stacks by the trace's own ids. */
#ifndef WW_TRACK_STATED_TRACKER_H
#define WW_TRACK_STATED_TRACKER_H

#include "model/event.h"

struct stated_tracker;

struct stated_tracker *stated_tracker_new(struct trace *trace, struct slice_sink sink,
                                          struct job_sink jobs);
struct event_sink stated_tracker_sink(struct stated_tracker *tracker);
void stated_tracker_finish(struct stated_tracker *tracker);
void stated_tracker_free(struct stated_tracker *tracker);

#endif
