/* The tables of blocks. Zoom level 0 of a track holds its slices, and each zoom level
 * above holds buckets that add up the one below. Any thread may call these. */
#ifndef WW_DB_BLOCKS_H
#define WW_DB_BLOCKS_H

#include "db/codec.h"
#include "db/private.h"

/* A block ends with the item that takes it past this, so that three fill one of SQLite's pages. */
#define BLOCK_BYTES 1310
#define BLOCK_SLICES 512
#define BLOCK_BUCKETS 128
#define BLOCK_MAX_BYTES (BLOCK_BYTES + CODEC_ITEM_MAX_BYTES)
#define ZOOM_LEVELS 8

struct block {
    struct track track;
    uint32_t zoom_level;
    nanos start, end;
    int64_t sequence; /* orders the blocks that end together */
    size_t count, size;
    uint8_t *bytes;
    uint32_t codec;
};

/* The `track` column: which zoom level of which track. */
static inline int64_t block_key(const struct block *block)
{
    return (int64_t)block->zoom_level << 40 | (int64_t)block->track.kind << 32 | block->track.owner;
}

static inline int block_order(const struct block *a, const struct block *b)
{
    return a->end != b->end ? COMPARE(a->end, b->end) : COMPARE(a->sequence, b->sequence);
}

void blocks_create(struct store *store, bool derived);
void blocks_insert(struct store *store, const struct block *block);
/* Turns `block` into the next, or the one before, by its end and sequence. Its bytes need room for
 * BLOCK_MAX_BYTES + CODEC_ITEM_MAX_BYTES. False if there is none. */
bool blocks_fetch(struct store *store, enum block_query direction, struct block *block);
void blocks_damaged(struct store *store);

#endif
