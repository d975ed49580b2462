#include "db/rows.h"

#include "base/buffer.h"
#include "db/packed_rows.h"

#define ROW_MIN_BYTES 8
/* A table in memory, which stands in for the file's, has today's columns. */
#define FORMAT_IN_MEMORY UINT32_MAX

void rows_create(struct store *store, const struct row_table *table)
{
    const char *schema = store->writable ? "main" : "temp";
    struct buffer sql = {0};
    buffer_printf(&sql, "CREATE TABLE IF NOT EXISTS %s.%s (id INTEGER PRIMARY KEY", schema,
                  table->name);
    for (size_t i = 0; i < table->field_count; i++)
        buffer_printf(&sql, ", %s %s", table->fields[i].column,
                      field_is_text(&table->fields[i]) ? "TEXT" : "INTEGER");
    buffer_printf(&sql, "); DELETE FROM %s.%s", schema, table->name);
    store_execute(store, sql.items);
    VEC_FREE(&sql);
}

static void bind_value(const struct store *store, sqlite3_stmt *insert, int place,
                       const struct row_field *field, int64_t value)
{
    if (field_is_text(field))
        sqlite3_bind_text(insert, place, field_to_text(&store->trace.names, field, value), -1,
                          SQLITE_STATIC);
    else if (value == 0 && value_is_id(field->type))
        sqlite3_bind_null(insert, place);
    else
        sqlite3_bind_int64(insert, place, value);
}

void rows_save(struct store *store, const struct row_table *table, const void *rows, size_t count)
{
    rows_create(store, table);
    rows_append(store, table, rows, count);
    if (store->writable && count >= PACKED_ROWS_MIN)
        packed_rows_save(store, table, rows, count);
}

void rows_append(struct store *store, const struct row_table *table, const void *rows, size_t count)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "INSERT INTO %s VALUES (NULL", table->name);
    for (size_t i = 0; i < table->field_count; i++)
        buffer_printf(&sql, ", ?");
    buffer_printf(&sql, ")");
    sqlite3_stmt *insert = store_prepare(store, sql.items);
    for (size_t number = 0; number < count && !store->failed; number++) {
        const char *row = (const char *)rows + number * table->row_size;
        for (size_t i = 0; i < table->field_count; i++)
            bind_value(store, insert, (int)i + 1, &table->fields[i],
                       field_get(&table->fields[i], row));
        store_step(store, insert);
        sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
    VEC_FREE(&sql);
}

static uint32_t format_of(struct store *store, const struct row_table *table)
{
    const struct label sql =
        label("SELECT 1 FROM sqlite_temp_master WHERE name = '%s'", table->name);
    return store_query_number(store, sql.text) ? FORMAT_IN_MEMORY : store->format;
}

size_t rows_count(struct store *store, const struct row_table *table)
{
    if (table->since > format_of(store, table))
        return 0;
    /* Ids have no gaps, and a row takes some bytes, so damage cannot ask for endless memory. */
    const int64_t count =
        store_query_number(store, label("SELECT max(id) FROM %s", table->name).text);
    const int64_t pages = store_query_number(store, "PRAGMA main.page_count") +
                          store_query_number(store, "PRAGMA temp.page_count");
    const int64_t bytes = pages * store_query_number(store, "PRAGMA page_size");
    if (count < 0 || count > bytes / ROW_MIN_BYTES)
        store_fail(store, label("%s is damaged", table->name).text);
    return store->failed ? 0 : (size_t)count;
}

static struct row_target target_of(struct store *store, const struct row_table *table, void *rows,
                                   size_t count)
{
    const struct trace *trace = &store->trace;
    return (struct row_target){store, table, rows, .first_id = 1,
                               .limits = {
                                   [VALUE_BOOL] = 2,
                                   [VALUE_TIME] = (uint64_t)NANOS_MAX + 1,
                                   [VALUE_ROW] = count + 1,
                                   [VALUE_THREAD] = trace_thread_limit(trace),
                                   [VALUE_PROCESS] = trace_process_limit(trace),
                                   [VALUE_OBJECT] = trace_object_limit(trace),
                                   [VALUE_ENDPOINT] = trace->endpoints.count,
                                   [VALUE_STACK] = trace->stacks.frames.count + 1,
                               }};
}

static sqlite3_stmt *select_from(struct store *store, const struct row_table *table, int64_t id)
{
    const uint32_t format = format_of(store, table);
    struct buffer sql = {0};
    buffer_printf(&sql, "SELECT id");
    for (size_t i = 0; i < table->field_count; i++)
        buffer_printf(&sql, ", %s",
                      table->fields[i].since > format ? "NULL" : table->fields[i].column);
    buffer_printf(&sql, " FROM %s WHERE id >= %lld ORDER BY id", table->name, (long long)id);
    sqlite3_stmt *query = store_prepare(store, sql.items);
    VEC_FREE(&sql);
    return query;
}

static void load_plain(const struct row_target *target, int64_t first_id, size_t count)
{
    struct store *store = target->store;
    const struct row_table *table = target->table;
    sqlite3_stmt *query = count ? select_from(store, table, first_id) : NULL;
    for (int64_t id = first_id; id < first_id + (int64_t)count && store_step(store, query); id++) {
        if (sqlite3_column_int64(query, 0) != id)
            rows_fail(store, table, id);
        for (int i = 0; i < (int)table->field_count; i++) {
            const struct row_field *field = &table->fields[i];
            field_accept(target, id, field,
                         field_is_text(field)
                             ? field_from_text(&store->trace.names, field,
                                               (const char *)sqlite3_column_text(query, i + 1))
                             : sqlite3_column_int64(query, i + 1));
        }
    }
    sqlite3_finalize(query);
}

void rows_load(struct store *store, const struct row_table *table, void *rows, size_t count)
{
    const struct row_target target = target_of(store, table, rows, count);
    if (count < PACKED_ROWS_MIN || format_of(store, table) == FORMAT_IN_MEMORY ||
        !packed_rows_load(&target, count))
        load_plain(&target, 1, count);
}

void rows_load_after(struct store *store, const struct row_table *table, int64_t skipped,
                     void *rows, size_t count)
{
    struct row_target target = target_of(store, table, rows, count);
    target.first_id += skipped;
    load_plain(&target, target.first_id, count);
}

static size_t count_names(const struct row_table *table, size_t rows)
{
    size_t names = 0;
    for (size_t i = 0; i < table->field_count; i++)
        if (table->fields[i].type == VALUE_NAME || table->fields[i].type == VALUE_TEXT)
            names += rows;
    return names;
}

static void load_page(void *context, size_t first, size_t count)
{
    const struct row_target *target = context;
    store_lock(target->store);
    names_use_room(&target->store->trace.names, count_names(target->table, count));
    load_plain(target, (int64_t)first + 1, count);
    store_unlock(target->store);
}

struct lazy *rows_load_lazily(struct store *store, const struct row_table *table, void *rows,
                              size_t count)
{
    if (count <= LAZY_PAGE_ITEMS) {
        rows_load(store, table, rows, count);
        return NULL;
    }
    struct row_target *target = mem_alloc(1, sizeof *target);
    *target = target_of(store, table, rows, count);
    names_keep_room(&store->trace.names, count_names(table, count));
    return lazy_new(count, load_page, target);
}
