/* The connection to SQLite, with its lock and its sticky failure. Every other file of this folder
 * builds on this one, and store.c, which opens and closes a store, builds on them all. */
#include <string.h>

#include "base/buffer.h"
#include "db/private.h"

#define LOCK_SPINS 1000

/* It is held for microseconds, less than going to sleep would cost. */
void store_lock(struct store *store)
{
    for (int tries = 0; tries < LOCK_SPINS; tries++)
        if (pthread_mutex_trylock(&store->lock) == 0)
            return;
    pthread_mutex_lock(&store->lock);
}

void store_unlock(struct store *store)
{
    pthread_mutex_unlock(&store->lock);
}

void store_fail(struct store *store, const char *reason)
{
    if (store->failed)
        return;
    store->failed = true;
    if (store->writable)
        error_format(&store->failure, "cannot write the store: %s", reason);
    else
        error_format(&store->failure, "cannot read the store: %s; import the trace again", reason);
}

bool store_ok(struct store *store, int status)
{
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE)
        return true;
    const int error_number = status == SQLITE_IOERR ? sqlite3_system_errno(store->db) : 0;
    store_fail(store, error_number ? strerror(error_number) : sqlite3_errmsg(store->db));
    return false;
}

void store_execute(struct store *store, const char *sql)
{
    for (size_t table = 0; table < COUNT_OF(store->scans); table++)
        scans_close(&store->scans[table]);
    if (!store->failed)
        store_ok(store, sqlite3_exec(store->db, sql, NULL, NULL, NULL));
}

sqlite3_stmt *store_prepare(struct store *store, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    if (!store->failed)
        store_ok(store, sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL));
    return statement;
}

bool store_step(struct store *store, sqlite3_stmt *statement)
{
    if (store->failed)
        return false;
    const int status = sqlite3_step(statement);
    return store_ok(store, status) && status == SQLITE_ROW;
}

int64_t store_query_number(struct store *store, const char *sql)
{
    sqlite3_stmt *query = store_prepare(store, sql);
    const int64_t number = store_step(store, query) ? sqlite3_column_int64(query, 0) : 0;
    sqlite3_finalize(query);
    return number;
}

int store_open_plainly(const char *path, bool writable, sqlite3 **db)
{
    /* SQLite gives names such as "file:x" and ":memory:" meanings of their own. A file that is to
     * be written was just made, so a link in its place was planted. */
    char *folder = mem_check(strndup(path, (size_t)(basename(path) - path)));
    char *real = realpath(*folder ? folder : ".", NULL);
    struct buffer plain = {0};
    buffer_printf(&plain, "%s/%s", real ? real : folder, basename(path));
    const int mode = writable ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW : SQLITE_OPEN_READONLY;
    const int status = sqlite3_open_v2(plain.items, db, mode | SQLITE_OPEN_NOMUTEX, NULL);
    VEC_FREE(&plain);
    free(real);
    free(folder);
    return status;
}
