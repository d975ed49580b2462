/* A long table has a packed copy in `packed_rows`, which is read several times faster than SQLite
 * gives rows. db/README.md describes the bytes. */
#ifndef WW_DB_PACKED_ROWS_H
#define WW_DB_PACKED_ROWS_H

#include "db/fields.h"

/* A shorter table is read in a millisecond or two as it is. */
#define PACKED_ROWS_MIN 2048

void packed_rows_save(struct store *store, const struct row_table *table, const void *rows,
                      size_t count);
/* Reads the whole table. False, with nothing read, if it has no copy with today's columns. */
bool packed_rows_load(const struct row_target *target, size_t count);

#endif
