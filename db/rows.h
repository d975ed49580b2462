/* Writes and reads the tables that row_table.h describes. */
#ifndef WW_DB_ROWS_H
#define WW_DB_ROWS_H

#include "base/lazy.h"
#include "db/row_table.h"

/* Empties the table: in the file if the store is being created, else in memory over it. */
void rows_create(struct store *store, const struct row_table *table);
void rows_append(struct store *store, const struct row_table *table, const void *rows,
                 size_t count);
/* Does both, for a table that will be read whole. */
void rows_save(struct store *store, const struct row_table *table, const void *rows, size_t count);

size_t rows_count(struct store *store, const struct row_table *table);
/* Fills `count` zeroed rows. The trace's arrays must have their final lengths. */
void rows_load(struct store *store, const struct row_table *table, void *rows, size_t count);
void rows_load_after(struct store *store, const struct row_table *table, int64_t skipped,
                     void *rows, size_t count);
/* Fills each row when lazy_need asks for it, until the table is replaced or the store is closed.
 * Damage then fails the store, and leaves the row blank. NULL if all were read at once. */
struct lazy *rows_load_lazily(struct store *store, const struct row_table *table, void *rows,
                              size_t count);

/* Replaces the VEC with `blanks` zeroed items, then room for the table's rows. */
#define ROWS_ALLOCATE(store, table, vec, blanks)                                                   \
    (free((vec)->items), (vec)->count = (vec)->capacity = rows_count(store, table) + (blanks),     \
     (vec)->items = mem_alloc_dense((vec)->count, sizeof(*(vec)->items)))

#endif
