/* The blocks of slices that have just been written to a table, kept in memory too. The analysis of
 * a new store reads each several times, which through SQLite takes a quarter of an import. Once
 * they outgrow a limit they are all dropped. Any thread may add and fetch. */
#ifndef WW_DB_RESIDENT_H
#define WW_DB_RESIDENT_H

#include "db/block.h"

enum resident_answer {
    RESIDENT_FOUND,
    RESIDENT_NO_SUCH_BLOCK,
    RESIDENT_NOT_KEPT, /* ask the table */
};

struct resident *resident_new(size_t bytes_max);
/* It ignores blocks of buckets. */
void resident_add(struct resident *resident, const struct block *block);
/* As blocks_fetch does. */
enum resident_answer resident_fetch(struct resident *resident, bool forward, struct block *block);
/* Takes NULL too. */
void resident_free(struct resident *resident);

#endif
