#include "db/query.h"

#include "base/buffer.h"
#include "base/progress.h"
#include "db/virtual.h"

#define VALUES_MAX ((size_t)1 << 24)

static int allow_reading(void *unused, int action, const char *a, const char *b, const char *c,
                         const char *d)
{
    (void)unused, (void)b, (void)c, (void)d;
    if (action == SQLITE_PRAGMA && sqlite3_stricmp(a, "table_info") == 0)
        return SQLITE_OK;
    /* These count as reading, and are not. */
    return action == SQLITE_ATTACH || action == SQLITE_PRAGMA || action == SQLITE_TRANSACTION
               ? SQLITE_DENY
               : SQLITE_OK;
}

static struct query_value value_of(sqlite3_stmt *query, int column, struct names *names)
{
    const int type = sqlite3_column_type(query, column);
    if (type == SQLITE_NULL || type == SQLITE_INTEGER)
        return (struct query_value){type == SQLITE_NULL ? QUERY_NULL : QUERY_INTEGER,
                                    sqlite3_column_int64(query, column), 0};
    const char *text =
        type == SQLITE_BLOB ? "(blob)" : (const char *)sqlite3_column_text(query, column);
    return (struct query_value){type == SQLITE_FLOAT ? QUERY_REAL : QUERY_TEXT, 0,
                                names_intern(names, text ? text : "")};
}

static bool gather(sqlite3 *db, sqlite3_stmt *query, struct query_result *result,
                   struct error *error)
{
    int status = SQLITE_OK;
    if (!sqlite3_stmt_readonly(query))
        return FAIL(error,
                    "a store is only read; to change a copy, use: whywait export --format sqlite");
    if (sqlite3_column_count(query) > QUERY_COLUMNS_MAX)
        return FAIL(error, "a query may have at most %d columns", QUERY_COLUMNS_MAX);
    for (int i = 0; i < sqlite3_column_count(query); i++)
        result->columns[result->column_count++] =
            names_intern(&result->names, sqlite3_column_name(query, i));
    while (result->values.count < VALUES_MAX && (status = sqlite3_step(query)) == SQLITE_ROW)
        for (int i = 0; i < (int)result->column_count; i++)
            VEC_PUSH(&result->values, value_of(query, i, &result->names));
    if (status == SQLITE_ROW)
        return FAIL(
            error,
            "the result has over %zu values; add a LIMIT, or use: whywait export --format sqlite",
            VALUES_MAX);
    return status == SQLITE_DONE || FAIL(error, "the query failed: %s", sqlite3_errmsg(db));
}

bool store_query(struct store *store, const struct filter *filter, const char *sql,
                 struct query_result *result, struct error *error)
{
    sqlite3_stmt *query = NULL;
    sqlite3_stmt *second = NULL;
    *result = (struct query_result){0};
    virtual_add_tables(store, filter);
    sqlite3_set_authorizer(store->db, allow_reading, NULL);

    bool done = (sqlite3_prepare_v2(store->db, sql, -1, &query, &sql) == SQLITE_OK &&
                 sqlite3_prepare_v2(store->db, sql, -1, &second, NULL) == SQLITE_OK) ||
                FAIL(error, "the query failed: %s", sqlite3_errmsg(store->db));
    done = done && ((query && !second) || FAIL(error, "give exactly one statement")) &&
           gather(store->db, query, result, error);
    sqlite3_finalize(query);
    sqlite3_finalize(second);
    sqlite3_set_authorizer(store->db, NULL, NULL);
    return store_check(store, error) && done;
}

void query_result_free(struct query_result *result)
{
    VEC_FREE(&result->values);
    names_free(&result->names);
}

static bool copy_table(struct store *store, sqlite3 *copy, const char *table)
{
    sqlite3_stmt *query = store_prepare(store, label("SELECT * FROM %s", table).text);
    sqlite3_stmt *insert = NULL;
    const int count = sqlite3_column_count(query);
    struct buffer create = {0};
    struct buffer places = {0};
    for (int i = 0; i < count; i++) {
        char *column = mem_check(sqlite3_mprintf("\"%w\" %Q", sqlite3_column_name(query, i),
                                                 sqlite3_column_decltype(query, i)));
        buffer_printf(&create, "%s%s", i ? ", " : label("CREATE TABLE %s (", table).text, column);
        buffer_printf(&places, "%s?", i ? ", " : label("INSERT INTO %s VALUES (", table).text);
        sqlite3_free(column);
    }
    buffer_printf(&create, ")");
    buffer_printf(&places, ")");
    bool done = sqlite3_exec(copy, create.items, NULL, NULL, NULL) == SQLITE_OK &&
                sqlite3_prepare_v2(copy, places.items, -1, &insert, NULL) == SQLITE_OK;
    while (done && !progress_signal() && store_step(store, query)) {
        for (int i = 0; i < count; i++)
            sqlite3_bind_value(insert, i + 1, sqlite3_column_value(query, i));
        done = sqlite3_step(insert) == SQLITE_DONE && sqlite3_reset(insert) == SQLITE_OK;
    }
    sqlite3_finalize(query);
    sqlite3_finalize(insert);
    VEC_FREE(&create);
    VEC_FREE(&places);
    return done;
}

/* A store of an older format lacks some. */
static bool has_table(struct store *store, const char *table)
{
    return sqlite3_table_column_metadata(store->db, NULL, table, NULL, NULL, NULL, NULL, NULL,
                                         NULL) == SQLITE_OK;
}

bool store_export(struct store *store, const struct filter *filter, const char *path,
                  struct error *error)
{
    static const char *const PLAIN[] = {
        "origin",         "counters",         "processes",      "threads",     "objects",
        "stacks",         "program",          "concurrency",    "path_totals", "thread_totals",
        "object_totals",  "stalls",           "findings",       "calls",       "lanes",
        "reasons",        "endpoints",        "titles",         "job_totals",  "services",
        "causes",         "finding_causes",   "finding_facts",  "wait_sites",  "peers",
        "handlers",       "set_aside",        "cpu_budget",     "overhead",    "detail",
        "request_counts", "listen_overflows", "unnamed_globals"};
    sqlite3 *copy = NULL;
    virtual_add_tables(store, filter);
    bool done =
        store_open_plainly(path, true, &copy) == SQLITE_OK &&
        sqlite3_exec(copy, "PRAGMA journal_mode = OFF; BEGIN", NULL, NULL, NULL) == SQLITE_OK;
    for (size_t i = 0; done && i < COUNT_OF(PLAIN); i++)
        done = !has_table(store, PLAIN[i]) || copy_table(store, copy, PLAIN[i]);
    for (size_t i = 0; done && virtual_table_at(i); i++)
        done = copy_table(store, copy, virtual_table_at(i)->name);
    done = (done && sqlite3_exec(copy, "COMMIT", NULL, NULL, NULL) == SQLITE_OK) ||
           FAIL(error, "cannot write the export: %s", sqlite3_errmsg(copy));
    sqlite3_close(copy);
    return store_check(store, error) && done;
}
