#include "importers/repeats.h"

/* The copies are written one after the other, perhaps with a stack between them. */
#define COPY_DELAY_MAX (100 * MICROSECOND)

bool event_repeats(const struct event *earlier, const struct event *later)
{
    if (earlier->kind != later->kind || earlier->tid != later->tid ||
        later->time - earlier->time > COPY_DELAY_MAX)
        return false;
    switch (later->kind) {
    case EVENT_SWITCH:
        return earlier->sched_switch.prev.tid == later->sched_switch.prev.tid &&
               earlier->sched_switch.next.tid == later->sched_switch.next.tid;
    case EVENT_WAKING:
    case EVENT_WAKEUP:
    case EVENT_WAKEUP_NEW:
    case EVENT_EXEC:
        return earlier->task.ref.tid == later->task.ref.tid;
    case EVENT_CALL:
    case EVENT_RETURN:
        return earlier->call.name == later->call.name;
    default:
        return false; /* a copy changes nothing, or cannot be told from a new event */
    }
}
