/* What the files of this folder share. */
#ifndef WW_DB_PRIVATE_H
#define WW_DB_PRIVATE_H

#include <pthread.h>
#include <sqlite3.h>

#include "db/scans.h"
#include "db/store.h"
#include "model/filter.h"

enum block_query {
    BLOCK_INSERT,
    BLOCK_AFTER,
    BLOCK_BEFORE,
    BLOCK_QUERY_COUNT,
};

struct store {
    sqlite3 *db;
    pthread_mutex_t lock; /* for blocks, jobs, rollups and lazy rows, which threads use at once */
    uint32_t format;      /* the version that wrote the file */
    bool writable;
    bool failed;
    struct error failure;
    struct trace trace;
    object_id *merged_into; /* by id, each object's `same_as`; NULL if none has one */
    sqlite3_stmt *block_queries[2][BLOCK_QUERY_COUNT]; /* facts, derived */
    struct block_scans scans[2];                       /* likewise */
    struct resident *resident[2];                      /* likewise; NULL unless it is written */
    struct recent *recent;
    struct partial_totals partial_totals; /* of the rollup that was read last */
    int64_t partial_totals_first;

    struct map cached_by_track;
    VEC(struct cached_track) cached;
    size_t cached_blocks;
    const struct filter *query_filter;
};

/* In connection.c. */
int store_open_plainly(const char *path, bool writable, sqlite3 **db);
void store_lock(struct store *store);
void store_unlock(struct store *store);
void store_fail(struct store *store, const char *reason);
/* False, and the store has failed, unless `status` is SQLITE_OK, SQLITE_ROW or SQLITE_DONE. */
bool store_ok(struct store *store, int status);
void store_execute(struct store *store, const char *sql);
/* NULL if the store has failed. */
sqlite3_stmt *store_prepare(struct store *store, const char *sql);
/* True for a row. */
bool store_step(struct store *store, sqlite3_stmt *statement);
int64_t store_query_number(struct store *store, const char *sql);

/* In cursor.c and facts.c. */
void store_forget_cached(struct store *store);
void store_load_trace(struct store *store);

#endif
