/* The last few seconds of a recording: its journal's tail, and what a window that begins in the
 * middle of a recording must be told of the time before. */
#ifndef WW_WATCH_RING_H
#define WW_WATCH_RING_H

#include "ingest/saving.h"
#include "journal/tail.h"
#include "watch/lifetimes.h"
#include "watch/long_sleeps.h"

/* One that is zeroed but for `recorder` is ready. */
struct ring {
    struct recorder *recorder;
    struct journal_tail tail;
    size_t events; /* in the tail */
    struct lifetimes lifetimes;
    struct long_sleeps long_sleeps;
    struct events lasting;  /* still true after their round is dropped */
    struct events snapshot; /* a worker's, so that reading a window twice gives the same */
    nanos now;              /* when the last round was taken; 0 before the first */
    nanos end;              /* of a window; sooner than that if a source holds events back */
    struct events details;  /* each EVENT_DETAIL, from the last before the oldest round */
    struct map ports;       /* that the program listens on */
    nanos asked_at;         /* when it last read from a socket, or data came to one of those */
};

/* Takes a round and empties `events`. It drops what is older than `needed`, or does not fit. */
void ring_add(struct ring *ring, struct events *events, nanos needed);
/* The same, for the round that recorder_stop gave. */
void ring_add_last(struct ring *ring, struct events *events, nanos needed);
/* Where a window that was asked to begin at `from` does begin. */
nanos ring_window_start(const struct ring *ring, nanos from);
/* Where the last `count` events or so begin. */
nanos ring_start_of_last(const struct ring *ring, size_t count);
/* How many events have come since then. */
size_t ring_events_since(const struct ring *ring, nanos time);
/* Whether any of the time from then on has detail, and whether any has none. */
bool ring_has_detail_since(const struct ring *ring, nanos time);
bool ring_lacks_detail_since(const struct ring *ring, nanos time);
/* Whether at least so many events came in the last second. */
bool ring_has_rate(const struct ring *ring, size_t events_a_second);
/* Whether events come so fast that analysing them all would be a burden. */
bool ring_is_busy(const struct ring *ring);
/* Whether it is so full that it will soon have to drop events that came after `needed`. */
bool ring_is_crowded(const struct ring *ring, nanos needed);
void ring_free(struct ring *ring);

/* From `from` until now. Only a worker reads one, since that first reads all the program's /proc.
 */
struct ring_window {
    struct ring *ring;
    nanos from;
};

/* The window must outlive the result. */
struct recorded recorded_in_window(struct ring_window *window);

#endif
