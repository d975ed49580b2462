/* A program's own spans and counters, laid into lanes so that none in a lane overlap. */
#ifndef WW_TRACK_SPANS_H
#define WW_TRACK_SPANS_H

#include "track/life.h"

/* For each thread and kind. Spans that need more are counted and dropped. */
#define SPAN_LANES_MAX 256

struct spans {
    const struct lives *lives;
    VEC(struct slice) open; /* by lane id; `stack` is 0 while the lane is free */
    struct map lanes;       /* by thread, kind and depth */
    struct map depths;      /* by thread: how many nested spans are open */
    struct map by_name;     /* the lanes of counters and of open asynchronous spans */
};

void spans_take(struct spans *spans, const struct task *task, const struct event *event);
/* Ends those that are still open. */
void spans_finish(struct spans *spans, nanos time);
void spans_free(struct spans *spans);

#endif
