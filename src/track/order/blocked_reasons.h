/* Most of Android's kernels say what a thread was blocked on just after they wake it. By then the
 * tracker has closed the wait. This stage comes before the sorter, and dates each such reason just
 * before its wake-up. Newer kernels log it as the thread goes to sleep, which needs no change. */
#ifndef WW_TRACK_ORDER_BLOCKED_REASONS_H
#define WW_TRACK_ORDER_BLOCKED_REASONS_H

#include "model/event.h"

#define BLOCKED_WAKINGS_KEPT 256

struct blocked_reasons {
    struct event_sink next;
    /* By the tid that was woken. Few others come between a wake-up and its reason. */
    struct recent_waking {
        nanos time;
        int32_t tid;
    } wakings[BLOCKED_WAKINGS_KEPT];
};

struct event_sink blocked_reasons_sink(struct blocked_reasons *stage);

#endif
