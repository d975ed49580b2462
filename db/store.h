/* The store: one SQLite file that holds a trace's facts, and what was derived for one program.
 *
 * Failures are sticky. After one, writes do nothing and reads find nothing, so long computations
 * need no checks of their own: they call store_check before anybody sees their result. */
#ifndef WW_DB_STORE_H
#define WW_DB_STORE_H

#include "base/error.h"
#include "model/results.h"
#include "model/rollup.h"
#include "model/trace.h"

struct store;

/* Whether the file is an SQLite database that claims to be a store. */
bool store_recognise(const char *path);
/* Read-only: the file is never changed. */
struct store *store_open(const char *path, struct error *error);
/* `path` is an empty file. It is no store until store_commit succeeds. */
struct store *store_create(const char *path, struct error *error);
/* Makes a new store fail, as on a full disk, before it grows beyond this. */
void store_limit_size(struct store *store, uint64_t bytes);
bool store_commit(struct store *store, struct error *error);
/* Also fails if the work was cancelled. */
bool store_check(const struct store *store, struct error *error);
void store_close(struct store *store);

/* Owned by the store. Whoever created the store fills it in, then saves it. */
struct trace *store_trace(struct store *store);
void store_save_trace(struct store *store);

struct moments {
    nanos *items;
    size_t count, capacity;
};

/* Times, in order, between which all threads together have about so many slices. */
void store_find_epochs(struct store *store, uint64_t slices, struct moments *ends);

/* Empties the derived tables. For an opened store, the new ones live only until it is closed. */
void store_reset_results(struct store *store);
void store_save_results(struct store *store, const struct program_key *key,
                        const struct totals *totals, const struct stalls *stalls);
/* False if the derived tables are for another key. `stalls` may be NULL. */
bool store_load_results(struct store *store, const struct program_key *key, struct totals *totals,
                        struct stalls *stalls);
void store_reset_rollups(struct store *store);
void store_add_partial_totals(struct store *store, const struct partial_totals *partial_totals);
void store_save_rollups(struct store *store, const struct rollups *rollups);
void store_load_rollups(struct store *store, struct rollups *rollups);
/* Valid until the next call. */
const struct partial_totals *store_partial_totals(struct store *store, const struct rollup *rollup);

#endif
