/* The tables of blocks. Zoom level 0 of a track holds its slices, and each zoom level
 * above holds buckets that add up the one below. Any thread may call these. */
#ifndef WW_DB_BLOCKS_H
#define WW_DB_BLOCKS_H

#include "db/block.h"
#include "db/private.h"

void blocks_create(struct store *store, bool derived);
void blocks_insert(struct store *store, const struct block *block);
/* Turns `block` into the next, or the one before, by its end and sequence. Its bytes need room for
 * BLOCK_MAX_BYTES + CODEC_ITEM_MAX_BYTES. False if there is none. */
bool blocks_fetch(struct store *store, enum block_query direction, struct block *block);
void blocks_damaged(struct store *store);

#endif
