/* Puts events in time order within a bounded window, keeping equal times in file order. It also
 * dates each loss, from the last event before it on its CPU to the first one after. */
#ifndef WW_TRACK_ORDER_SORTER_H
#define WW_TRACK_ORDER_SORTER_H

#include "model/event.h"
#include "model/trace.h"

/* An event that belongs further back than this is counted as late, and moved forward in time. */
#define SORTER_WINDOW 32768
/* For a source that sends fences, which normally keep far fewer waiting. */
#define SORTER_FENCED_WINDOW 524288

struct sorter;

struct sorter *sorter_new(struct trace *trace, struct event_sink next);
struct event_sink sorter_sink(struct sorter *sorter);
/* Sends on what remains. False if the next sink refused. */
bool sorter_finish(struct sorter *sorter);
void sorter_free(struct sorter *sorter);

#endif
