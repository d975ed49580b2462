/* The recorded program's threads, with when each began and ended. A window learns from /proc who
 * was alive at its start, and from here of those that have gone since. */
#ifndef WW_WATCH_LIFETIMES_H
#define WW_WATCH_LIFETIMES_H

#include "model/event.h"

/* A zeroed one is empty. */
struct lifetimes {
    VEC(struct lifetime) all;
    struct map by_tid; /* 1 + the place in `all` of the last with that tid */
};

/* Few events are of use to lifetimes_note, and this tells which without a call. */
static inline bool lifetimes_depend_on(const struct event *event)
{
    return event->kind == EVENT_FORK || event->kind == EVENT_EXIT || event->kind == EVENT_THREAD ||
           event->kind == EVENT_PROCESS;
}

void lifetimes_note(struct lifetimes *lifetimes, const struct event *event);
/* Forgets those that had ended by `time`. */
void lifetimes_forget(struct lifetimes *lifetimes, nanos time);
/* Describes those that were alive at `time`, unless `events` already does. */
void lifetimes_add_missing(const struct lifetimes *lifetimes, nanos time, struct events *events);
void lifetimes_free(struct lifetimes *lifetimes);

#endif
