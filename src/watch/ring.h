/* The last few seconds of a recording, kept in memory. A forked copy of us turns a window of them
 * into a store, so that the recording never pauses. The flight recorder and the live view are both
 * made of this. */
#ifndef WW_WATCH_RING_H
#define WW_WATCH_RING_H

#include "base/buffer.h"
#include "ingest/saving.h"
#include "watch/lifetimes.h"

/* One that is zeroed but for `recorder` is ready. */
struct ring {
    struct recorder *recorder;
    VEC(struct ring_round) rounds;
    size_t bytes;
    struct buffer scratch;
    struct lifetimes lifetimes;
    struct events lasting;      /* still true after their round is dropped */
    struct events snapshot;     /* the worker's, so that saving a window twice gives the same */
    nanos now;                  /* when the last round was taken */
    pid_t worker;               /* the forked copy, while there is one */
    nanos forked_at, rested_at; /* `rested_at` is 0 until a worker has ended */
};

/* Takes a round and empties `events`. It drops what is older than `needed`, or does not fit. */
void ring_add(struct ring *ring, struct events *events, nanos needed);
/* The same, for the round that recorder_stop gave. */
void ring_add_last(struct ring *ring, struct events *events, nanos needed);
/* Where a window that was asked to begin at `from` does begin. */
nanos ring_window_start(const struct ring *ring, nanos from);
/* Where the last `count` events or so begin. */
nanos ring_start_of_last(const struct ring *ring, size_t count);
/* Whether events come so fast that analysing them all would be a burden. */
bool ring_is_busy(const struct ring *ring);
/* Whether it is time for another worker. They come at most once a `period`, and use a small share
 * of one CPU, unless waiting any longer would lose events after `needed`. */
bool ring_is_due(const struct ring *ring, nanos period, nanos needed);
/* Calls `work` in a forked copy. */
void ring_fork(struct ring *ring, bool (*work)(void *context), void *context);
/* True, once, when the worker has ended. Then `succeeded` is what it returned. */
bool ring_reap(struct ring *ring, bool wait, bool *succeeded);
/* Zeroed memory in which workers leave what they learn. */
void *ring_share(size_t size);
void ring_unshare(void *shared, size_t size);

/* Receives a round at a time, and may change it. Returning false stops the ring. */
struct ring_sink {
    bool (*take)(void *receiver, struct events *events);
    void *receiver;
};

/* For the worker. Sends the window from `from` until now. False if the sink refused. */
bool ring_send(struct ring *ring, nanos from, struct ring_sink sink);
/* For the worker. Saves that window. */
bool ring_save(struct ring *ring, const struct recording *recording, nanos from, const char *path,
               struct error *error);
void ring_free(struct ring *ring);

#endif
