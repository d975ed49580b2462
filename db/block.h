/* A block: consecutive slices of one track, or buckets of them, packed. */
#ifndef WW_DB_BLOCK_H
#define WW_DB_BLOCK_H

#include "db/codec.h"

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

#endif
