/* Opens and closes a store's file, and with it all the parts of this folder. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/progress.h"
#include "db/blocks.h"
#include "db/resident.h"

#define APPLICATION_ID 0x77687977 /* "whyw" */
#define FORMAT_VERSION 3
#define VALUE_MAX_BYTES (16 << 20)
#define STEPS_BETWEEN_LOOKS 10000

bool store_check(const struct store *store, struct error *error)
{
    if (store->failed)
        *error = store->failure;
    return !store->failed && progress_check(error);
}

bool store_recognise(const char *path)
{
    /* Reading a pipe here would take its first bytes from the importer. */
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    char header[72];
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const bool whole = fd >= 0 && read(fd, header, sizeof header) == sizeof header;
    if (fd >= 0)
        close(fd);
    return whole && memcmp(header, "SQLite format 3", 16) == 0 &&
           memcmp(header + 68, "whyw", 4) == 0;
}

static struct store *open_database(const char *path, bool writable)
{
    struct store *store = mem_alloc(1, sizeof *store);
    store->writable = writable;
    store->format = FORMAT_VERSION;
    pthread_mutex_init(&store->lock, NULL);
    trace_init(&store->trace);
    store_ok(store, store_open_plainly(path, writable, &store->db));
    return store;
}

static struct store *checked(struct store *store, struct error *error)
{
    if (store_check(store, error))
        return store;
    store_close(store);
    return NULL;
}

static int is_cancelled(void *unused)
{
    (void)unused;
    return progress_signal();
}

struct store *store_open(const char *path, struct error *error)
{
    struct store *store = open_database(path, false);
    if (!store->failed) {
        /* A store may come from anywhere: nothing in it gets to run. */
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
        sqlite3_drop_modules(store->db, (const char *[]){"json_each", "json_tree", NULL});
        sqlite3_limit(store->db, SQLITE_LIMIT_LENGTH, VALUE_MAX_BYTES);
        sqlite3_progress_handler(store->db, STEPS_BETWEEN_LOOKS, is_cancelled, NULL);
    }
    /* One long transaction saves a lock and a stat for every block read. */
    store_execute(
        store,
        "PRAGMA cell_size_check = ON; PRAGMA mmap_size = 0; PRAGMA cache_size = -32768; BEGIN");
    const int64_t version = store_query_number(store, "PRAGMA user_version");
    if (version > FORMAT_VERSION) {
        store->failed = true;
        error_format(&store->failure,
                     "the store is in format %lld, newer than this whywait's %d; upgrade whywait",
                     (long long)version, FORMAT_VERSION);
    } else if (version < 1) {
        store_fail(store, "it was never finished");
    }
    store->format = (uint32_t)CLAMP(version, 1, FORMAT_VERSION);
    store_load_trace(store);
    return checked(store, error);
}

struct store *store_create(const char *path, struct error *error)
{
    struct store *store = open_database(path, true);
    /* No journal: the file is renamed into place only when it is whole. */
    store_execute(store, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                         "PRAGMA cache_size = -8192; BEGIN");
    blocks_create(store, false);
    return checked(store, error);
}

void store_limit_size(struct store *store, uint64_t bytes)
{
    const int64_t page_bytes = store_query_number(store, "PRAGMA page_size");
    const uint64_t pages = bytes / (uint64_t)MAX(page_bytes, 1);
    store_execute(store, label("PRAGMA max_page_count = %d", (int)CLAMP(pages, 1, INT32_MAX)).text);
}

bool store_commit(struct store *store, struct error *error)
{
    store_execute(store, label("PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
                               APPLICATION_ID, FORMAT_VERSION)
                             .text);
    return store_check(store, error);
}

struct trace *store_trace(struct store *store)
{
    return &store->trace;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    for (size_t table = 0; table < COUNT_OF(store->block_queries); table++) {
        for (enum block_query query = 0; query < BLOCK_QUERY_COUNT; query++)
            sqlite3_finalize(store->block_queries[table][query]);
        scans_free(&store->scans[table]);
        resident_free(store->resident[table]);
    }
    sqlite3_close(store->db);
    store_forget_cached(store);
    free(store->recent);
    free(store->merged_into);
    VEC_FREE(&store->partial_totals);
    pthread_mutex_destroy(&store->lock);
    trace_free(&store->trace);
    free(store);
}
