#include "track/waits/suspends.h"

/* Most trace clocks stop with the machine, and then a suspend shows as a moment that explains
 * nothing. */
#define SUSPEND_MIN (100 * MILLISECOND)
/* Each one splits a slice of every thread, so a small file could otherwise fill a disk. */
#define SUSPENDS_MAX 1024

void suspends_take(struct suspends *suspends, const struct event *event)
{
    struct trace *trace = suspends->objects->trace;
    const nanos began = suspends->began;
    suspends->began = event->kind == EVENT_SUSPEND ? event->time : 0;
    const bool ends_suspend = event->kind == EVENT_RESUME && began;
    if (!ends_suspend || event->time - began < SUSPEND_MIN || suspends->past.count == SUSPENDS_MAX)
        return;
    VEC_PUSH(&suspends->past, (struct suspend){began, event->time});
    suspends->object = objects_common(suspends->objects, OBJECT_STOPPED, 0);
    suspends->reason = reasons_add(&trace->reasons, (struct reason){.kind = REASON_SUSPEND});
}

static void send_until(const struct suspends *suspends, struct track track, struct slice part,
                       nanos end)
{
    part.end = end;
    if (part.end > part.start)
        suspends->next.take(suspends->next.receiver, track, &part);
}

/* Sends the slice up to the suspend's end, and leaves the rest in it. */
static void split(const struct suspends *suspends, struct track track, struct slice *slice,
                  const struct suspend *suspend)
{
    struct slice asleep = {
        .start = suspend->start, .since = suspend->start, .state = STATE_WAITING};
    if (track.kind == TRACK_THREAD) {
        asleep.object = suspends->object;
        asleep.reason = suspends->reason;
        asleep.stack = slice->stack;
        asleep.ended_by = WAKE_INTERRUPT;
        if (slice->state == STATE_RUNNING)
            suspends->objects->trace->threads.items[track.owner].running -=
                suspend->end - suspend->start;
    }
    send_until(suspends, track, *slice, suspend->start);
    send_until(suspends, track, asleep, suspend->end);
    slice->start = slice->since = suspend->end;
    slice->flags &= (uint8_t)~SLICE_RETRY;
}

static void take(void *receiver, struct track track, const struct slice *slice)
{
    const struct suspends *suspends = receiver;
    const bool has_states = track.kind == TRACK_THREAD || track.kind == TRACK_CPU;
    if (!suspends->past.count || !has_states) {
        suspends->next.take(suspends->next.receiver, track, slice);
        return;
    }
    struct slice rest = *slice;
    size_t at = VEC_COUNT_UP_TO(&suspends->past, start, slice->start - 1);
    if (at && suspends->past.items[at - 1].end <= rest.start) /* a wait retried after it */
        rest.since = MAX(rest.since, suspends->past.items[at - 1].end);
    for (; at < suspends->past.count && suspends->past.items[at].end <= rest.end; at++)
        split(suspends, track, &rest, &suspends->past.items[at]);
    if (rest.end > rest.start)
        suspends->next.take(suspends->next.receiver, track, &rest);
}

struct slice_sink suspends_sink(struct suspends *suspends)
{
    return (struct slice_sink){take, suspends};
}

void suspends_free(struct suspends *suspends)
{
    VEC_FREE(&suspends->past);
}
