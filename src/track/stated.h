/* The tracker's counterpart for a source that states what each thread does, so that nothing is to
 * be inferred. Its events name threads, objects and stacks by the trace's own ids. */
#ifndef WW_TRACK_STATED_H
#define WW_TRACK_STATED_H

#include "model/event.h"

struct scribe;

struct scribe *scribe_new(struct trace *trace, struct slice_sink sink);
struct event_sink scribe_sink(struct scribe *scribe);
void scribe_finish(struct scribe *scribe);
void scribe_free(struct scribe *scribe);

#endif
