/* Reading the slices of a track. */
#ifndef WW_DB_CURSOR_H
#define WW_DB_CURSOR_H

#include "db/store.h"

/* Begin with CURSOR(store, track) and end with cursor_close. Each move returns a slice that is
 * valid until the next, or NULL past either end; after that only a seek is allowed. */
struct cursor {
    struct store *store;
    struct track track;
    VEC(struct slice) block;
    size_t at;
    nanos start, end; /* a seek for a time between these needs no other block */
    int64_t sequence;
};

#define CURSOR(in, ...) ((struct cursor){.store = (in), .track = (__VA_ARGS__)})

/* The first slice that ends after `time`. */
const struct slice *cursor_seek(struct cursor *cursor, nanos time);
/* The same, or failing that the last slice. */
const struct slice *cursor_seek_or_last(struct cursor *cursor, nanos time);
const struct slice *cursor_next_block(struct cursor *cursor);
const struct slice *cursor_previous(struct cursor *cursor);
void cursor_close(struct cursor *cursor);

static inline const struct slice *cursor_next(struct cursor *cursor)
{
    return cursor->at + 1 < cursor->block.count ? &cursor->block.items[++cursor->at]
                                                : cursor_next_block(cursor);
}

/* The slice with start <= time < end. Cached, for hopping between tracks; so, unlike cursors, it is
 * for one thread at a time. */
bool store_slice_at(struct store *store, struct track track, nanos time, struct slice *slice);

/* The same, or else the next. */
bool store_slice_after(struct store *store, struct track track, nanos time, struct slice *slice);

/* `count` stretches of `step` each, the first at `from`. */
struct columns {
    nanos from, step;
    size_t count;
};

/* Adds each track's columns to its row of `cells`. */
void store_state_times(struct store *store, const struct track *tracks, size_t count,
                       struct columns columns, struct state_times *cells);

#endif
