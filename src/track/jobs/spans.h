/* A program's own spans and counters, and its samples.
 *
 * Nested spans and counters go on tracks, called lanes, in which none overlap. An asynchronous span
 * is only a job record, so any number may be open at once; its thread's lanes of that kind have no
 * slices, and only say how many were. An outermost nested span is a job as well. */
#ifndef WW_TRACK_JOBS_SPANS_H
#define WW_TRACK_JOBS_SPANS_H

#include "model/event.h"

/* For each thread, of nested spans and of counters. Those that need more are counted and dropped.
 */
#define SPAN_LANES_MAX 256

struct async_span {
    nanos start;
    int64_t number;
    stack_id name;    /* 0 while the slot is free */
    thread_id thread; /* that began it */
};

struct spans {
    struct trace *trace;
    struct slice_sink sink;
    struct job_sink jobs;
    VEC(struct slice) open; /* by lane id; `stack` is 0 while the lane is free */
    struct map lanes;       /* by thread, kind and depth */
    struct map open_counts; /* by thread and kind of lane */
    struct map counters;    /* their lanes, by process and name */
    VEC(struct async_span) slots;
    VEC(uint32_t) free_slots;
    struct map async_slots; /* 1 + the slot of an open span, by process, name and number */
};

void spans_take(struct spans *spans, thread_id thread, const struct event *event);
/* `sampled_until` is the thread's own, and keeps two samples from sharing a moment. */
void spans_take_sample(const struct spans *spans, thread_id thread, const struct event *event,
                       nanos *sampled_until);
/* Ends those that are still open. */
void spans_finish(struct spans *spans, nanos time);
void spans_free(struct spans *spans);

#endif
