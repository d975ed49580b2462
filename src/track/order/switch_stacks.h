/* A recording's stacks come from perf and its switches from ftrace, so the stack of a switch is an
 * event of its own: the next one on that CPU. This stage, between the sorter and the tracker, puts
 * each such stack on its switch. It holds events back until it knows whether a stack follows. */
#ifndef WW_TRACK_ORDER_SWITCH_STACKS_H
#define WW_TRACK_ORDER_SWITCH_STACKS_H

#include "model/event.h"

struct switch_stacks {
    const struct trace *trace;
    struct event_sink next;
    struct events held;
};

struct event_sink switch_stacks_sink(struct switch_stacks *stage);
/* Sends on what is still held. False if the next sink refused. */
bool switch_stacks_finish(struct switch_stacks *stage);
void switch_stacks_free(struct switch_stacks *stage);

#endif
