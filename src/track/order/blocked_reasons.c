#include "track/order/blocked_reasons.h"

/* Both events come from one call of try_to_wake_up, which may spin until the thread is off its CPU.
 */
#define REASON_DELAY_MAX (200 * MICROSECOND)

static struct recent_waking *waking_of(struct blocked_reasons *stage, int32_t tid)
{
    return &stage->wakings[(uint32_t)tid % BLOCKED_WAKINGS_KEPT];
}

static bool send_reason(struct blocked_reasons *stage, struct event event)
{
    const struct recent_waking *waking = waking_of(stage, event.blocked.tid);
    const bool follows_waking = waking->tid == event.blocked.tid && waking->time <= event.time &&
                                event.time - waking->time <= REASON_DELAY_MAX;
    if (follows_waking && event.tid != event.blocked.tid)
        event.time = MAX(waking->time - 1, 0);
    return stage->next.take(stage->next.receiver, &event, 1);
}

static bool take(void *receiver, const struct event *events, size_t count)
{
    struct blocked_reasons *stage = receiver;
    size_t sent = 0;
    for (size_t i = 0; i < count; i++) {
        const struct event *event = &events[i];
        if (event->kind == EVENT_WAKING)
            *waking_of(stage, event->task.ref.tid) =
                (struct recent_waking){event->time, event->task.ref.tid};
        if (event->kind != EVENT_BLOCKED)
            continue;
        if (!stage->next.take(stage->next.receiver, events + sent, i - sent) ||
            !send_reason(stage, *event))
            return false;
        sent = i + 1;
    }
    return sent == count || stage->next.take(stage->next.receiver, events + sent, count - sent);
}

struct event_sink blocked_reasons_sink(struct blocked_reasons *stage)
{
    return (struct event_sink){take, stage};
}
