/* A segment is what is known of one stretch of a job. A handler that awaits a database twice has:
 *
 *     start   taken                                                          end
 *       |       |--work--|=====call=====|   |--work--|          |--work--|
 *       '-------'                       '---'        '----------'
 *        unread                   its answer waits    parked, on a timer perhaps
 *
 * Only evidence is kept, so segments may leave gaps, and may overlap: calls can be open together,
 * and two threads can both be working for the job. The walk decides what a gap was, from what the
 * job's thread did in it. */
#ifndef WW_MODEL_SEGMENT_H
#define WW_MODEL_SEGMENT_H

#include <stdbool.h>

#include "base/mem.h"
#include "base/nanos.h"
#include "model/ids.h"
#include "model/network.h"

/* The numbers are part of the store's format. */
enum __attribute__((packed)) segment_kind {
    SEGMENT_WORK,  /* the time of `thread` is this job's, whether it runs or waits */
    SEGMENT_CALL,  /* from a send by `thread` to `peer`, up to the arrival of its answer */
    SEGMENT_LIMIT, /* before a call: `count` other calls, as many as ever, were open to `peer` */
    /* TCP held a call to `peer`; or with no peer, the request or its answer. It may overlap the
     * others, and then says what their waiting was for. */
    SEGMENT_NETWORK,
    /* The task `thread` serves the job. Wherever its state is known, that says more than the work
     * of any thread. `stack` has its handler, if a source gave that. */
    SEGMENT_TASK,
    SEGMENT_KIND_COUNT,
};

struct segment {
    nanos start, end;
    /* If this is not 0, the segment is the total of `count` old calls, which took this long. */
    nanos total_time;
    uint32_t count;
    thread_id thread;
    endpoint_id peer;
    thread_id answerer; /* who sent a call's answer, if the peer was recorded too; or 0 */
    stack_id stack;     /* where a call was sent or waited for, if known */
    enum segment_kind kind;
    enum network_wait wait; /* SEGMENT_NETWORK */
    bool inferred;          /* only the order of events ties it to the job */
    /* The call is a connect that succeeded. It is waited for like any other, but it only opens the
     * way for the call that follows, so it is not counted. */
    bool is_handshake;
};

/* Borrowed, and all of one kind. Work is ordered by its thread and then by time, and one thread's
 * never overlaps. The other kinds are ordered by their ends. */
struct segment_list {
    const struct segment *items;
    size_t count;
};

/* Owned, and in any order. A zeroed one is empty. */
struct segments {
    struct segment *items;
    size_t count, capacity;
};

/* Once there are this many, totals take the place of the older half. */
#define SEGMENTS_MAX ((size_t)65536)

extern const char *const SEGMENT_KIND_NAMES[SEGMENT_KIND_COUNT];

/* An empty one is left out. A call whose answer comes in parts may be added again, with a later
 * end. */
void segments_add(struct segments *segments, const struct segment *segment);
/* Sorts them by kind, each kind as in a segment_list, and joins those that are one. */
void segments_put_in_order(struct segments *segments);
/* The order that this gives. */
int segment_compare(const struct segment *a, const struct segment *b);

static inline struct segment segment_of_work(thread_id thread, nanos start, nanos end)
{
    return (struct segment){start, end, .thread = thread, .kind = SEGMENT_WORK};
}

/* How many calls it stands for. */
static inline uint32_t segment_calls(const struct segment *call)
{
    return call->total_time ? call->count : !call->is_handshake;
}

#endif
