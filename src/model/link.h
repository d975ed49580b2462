/* What a row is about, and so where it leads. Any part may be 0. */
#ifndef WW_MODEL_LINK_H
#define WW_MODEL_LINK_H

#include "model/slice.h"

enum target {
    TO_NOTHING,
    TO_MOMENT, /* `thread`, between `from` and `to` */
    TO_WAKING, /* the same, where what matters is how it ended */
    TO_THREAD,
    TO_OBJECT,
    TO_PART, /* of the critical path */
    TO_SOURCE,
    TO_LEVEL, /* its phase between `from` and `to`, or without them its longest */
    TARGET_COUNT,
};

struct link {
    nanos from, to;
    enum target target;
    thread_id thread, other;
    object_id object;
    stack_id stack, other_stack;
    /* For TO_LEVEL, and with `behaviour` for TO_PART. A moment has LEVEL_SERIAL if it stands for
     * the serial phase around it. */
    enum level level;
    enum behaviour behaviour;
    endpoint_id service; /* narrows the tables of requests */
};

/* As the subject of a table: whatever the filter lets through. */
#define EVERYTHING ((struct link){0})

static inline struct link link_to_moment(thread_id thread, object_id object, nanos from, nanos to)
{
    return (struct link){
        .from = from, .to = to, .target = TO_MOMENT, .thread = thread, .object = object};
}

static inline struct link link_to_wait(thread_id thread, const struct slice *wait)
{
    return (struct link){wait->since, wait->end,    TO_WAKING,   thread,
                         wait->waker, wait->object, wait->stack, .other_stack = wait->waker_stack};
}

static inline bool link_equals(struct link a, struct link b)
{
    return a.from == b.from && a.to == b.to && a.target == b.target && a.thread == b.thread &&
           a.other == b.other && a.object == b.object && a.other_stack == b.other_stack &&
           a.stack == b.stack && a.level == b.level && a.behaviour == b.behaviour &&
           a.service == b.service;
}

#endif
