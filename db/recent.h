/* Blocks that were fetched lately. A redraw wants mostly those of the one before, and finding them
 * in SQLite is a quarter of its time. For one thread at a time. */
#ifndef WW_DB_RECENT_H
#define WW_DB_RECENT_H

#include "db/block.h"

struct recent;

/* As blocks_fetch with BLOCK_AFTER. False if the answer is not known. */
bool recent_find(const struct recent *recent, struct block *block);
/* `found` is the block after `asked`. Allocates `*recent` if it is NULL; free() releases it. */
void recent_keep(struct recent **recent, const struct block *asked, const struct block *found);

#endif
