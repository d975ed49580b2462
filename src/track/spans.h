/* A program's own spans and counters, laid into lanes so that none in a lane overlap; and its
 * samples. */
#ifndef WW_TRACK_SPANS_H
#define WW_TRACK_SPANS_H

#include "model/event.h"

/* For each thread and kind. Spans that need more are counted and dropped. */
#define SPAN_LANES_MAX 256

struct spans {
    struct trace *trace;
    struct slice_sink sink;
    struct job_sink jobs;
    VEC(struct slice) open; /* by lane id; `stack` is 0 while the lane is free */
    struct map lanes;       /* by thread, kind and depth */
    struct map depths;      /* by thread: how many nested spans are open */
    struct map by_name;     /* the lanes of counters and of open asynchronous spans */
};

void spans_take(struct spans *spans, thread_id thread, const struct event *event);
/* `sampled_until` is the thread's own, and keeps two samples from sharing a moment. */
void spans_take_sample(const struct spans *spans, thread_id thread, const struct event *event,
                       nanos *sampled_until);
/* Ends those that are still open. */
void spans_finish(struct spans *spans, nanos time);
void spans_free(struct spans *spans);

#endif
