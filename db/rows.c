#include "db/rows.h"

#include <string.h>

#include "base/buffer.h"

#define ROW_MIN_BYTES 8

static int64_t read_member(const struct row_field *field, const char *row)
{
    const void *member = row + field->offset;
    switch (field->size) {
    case 1:
        return *(const uint8_t *)member;
    case 2:
        return field->type == VALUE_SIGNED ? *(const int16_t *)member : *(const uint16_t *)member;
    case 4:
        return field->type == VALUE_SIGNED ? *(const int32_t *)member
                                           : (int64_t) * (const uint32_t *)member;
    default:
        return *(const int64_t *)member;
    }
}

static void write_member(const struct row_field *field, char *row, int64_t value)
{
    void *member = row + field->offset;
    switch (field->size) {
    case 1:
        *(uint8_t *)member = (uint8_t)value;
        break;
    case 2:
        *(uint16_t *)member = (uint16_t)value;
        break;
    case 4:
        *(uint32_t *)member = (uint32_t)value;
        break;
    default:
        *(int64_t *)member = value;
        break;
    }
}

static const char *enum_name(const struct row_field *field, size_t value)
{
    return *(const char *const *)((const char *)field->names + value * field->name_stride);
}

static bool is_text(const struct row_field *field)
{
    return field->type == VALUE_NAME || field->type == VALUE_TEXT || field->type == VALUE_ENUM;
}

static void create(struct store *store, const struct row_table *table)
{
    const char *schema = store->writable ? "main" : "temp";
    struct buffer sql = {0};
    buffer_printf(&sql, "CREATE TABLE IF NOT EXISTS %s.%s (id INTEGER PRIMARY KEY", schema,
                  table->name);
    for (size_t i = 0; i < table->field_count; i++)
        buffer_printf(&sql, ", %s %s", table->fields[i].column,
                      is_text(&table->fields[i]) ? "TEXT" : "INTEGER");
    buffer_printf(&sql, "); DELETE FROM %s.%s", schema, table->name);
    store_execute(store, sql.items);
    VEC_FREE(&sql);
}

static void bind_value(const struct store *store, sqlite3_stmt *insert, int place,
                       const struct row_field *field, int64_t value)
{
    if (value == 0 && (field->type == VALUE_NAME || field->type >= VALUE_EARLIER))
        sqlite3_bind_null(insert, place);
    else if (field->type == VALUE_NAME)
        sqlite3_bind_text(insert, place, names_text(&store->trace.names, (name_id)value), -1,
                          SQLITE_STATIC);
    else if (field->type == VALUE_TEXT)
        sqlite3_bind_text(insert, place, (const char *)(intptr_t)value, -1, SQLITE_STATIC);
    else if (field->type == VALUE_ENUM)
        sqlite3_bind_text(insert, place, enum_name(field, (size_t)value), -1, SQLITE_STATIC);
    else
        sqlite3_bind_int64(insert, place, value);
}

void rows_save(struct store *store, const struct row_table *table, const void *rows, size_t count)
{
    create(store, table);
    rows_append(store, table, rows, count);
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
                       read_member(&table->fields[i], row));
        store_step(store, insert);
        sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
    VEC_FREE(&sql);
}

/* A table in memory, which stands in for the file's, has today's columns. */
static uint32_t format_of(struct store *store, const struct row_table *table)
{
    const struct label sql =
        label("SELECT 1 FROM sqlite_temp_master WHERE name = '%s'", table->name);
    return store_query_number(store, sql.text) ? UINT32_MAX : store->format;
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

static int64_t column_value(struct store *store, sqlite3_stmt *query, int place,
                            const struct row_field *field)
{
    if (!is_text(field))
        return sqlite3_column_int64(query, place);
    const char *text = (const char *)sqlite3_column_text(query, place);
    if (field->type == VALUE_NAME)
        return text ? names_intern(&store->trace.names, text) : 0;
    if (field->type == VALUE_TEXT)
        return text ? (intptr_t)names_text(&store->trace.names,
                                           names_intern(&store->trace.names, text))
                    : 0;
    for (size_t i = 0; text && i < field->name_count; i++)
        if (strcmp(enum_name(field, i), text) == 0)
            return (int64_t)i;
    return field->unknown;
}

static bool is_valid(const struct trace *trace, const struct row_field *field, int64_t value,
                     size_t row)
{
    const uint64_t limits[VALUE_TYPE_COUNT] = {
        [VALUE_BOOL] = 2,
        [VALUE_TIME] = (uint64_t)NANOS_MAX + 1,
        [VALUE_EARLIER] = row + 1,
        [VALUE_THREAD] = trace_thread_limit(trace),
        [VALUE_PROCESS] = trace_process_limit(trace),
        [VALUE_OBJECT] = trace_object_limit(trace),
        [VALUE_ENDPOINT] = trace->endpoints.count,
        [VALUE_STACK] = trace->stacks.frames.count + 1,
    };
    return !limits[field->type] || (uint64_t)value < limits[field->type];
}

void rows_load(struct store *store, const struct row_table *table, void *rows, size_t count)
{
    rows_load_after(store, table, 0, rows, count);
}

void rows_load_after(struct store *store, const struct row_table *table, int64_t skipped,
                     void *rows, size_t count)
{
    if (!count)
        return;
    const uint32_t format = format_of(store, table);
    struct buffer sql = {0};
    buffer_printf(&sql, "SELECT id");
    for (size_t i = 0; i < table->field_count; i++)
        buffer_printf(&sql, ", %s",
                      table->fields[i].since > format ? "NULL" : table->fields[i].column);
    buffer_printf(&sql, " FROM %s WHERE id > %lld ORDER BY id", table->name, (long long)skipped);
    sqlite3_stmt *query = store_prepare(store, sql.items);
    for (size_t number = 0; number < count && store_step(store, query); number++) {
        bool sound = sqlite3_column_int64(query, 0) == skipped + (int64_t)number + 1;
        for (size_t i = 0; sound && i < table->field_count; i++) {
            const struct row_field *field = &table->fields[i];
            const int64_t value = column_value(store, query, (int)i + 1, field);
            sound = is_valid(&store->trace, field, value, number);
            write_member(field, (char *)rows + number * table->row_size, sound ? value : 0);
        }
        if (!sound)
            store_fail(store, label("row %zu of %s is damaged", number + 1, table->name).text);
    }
    sqlite3_finalize(query);
    VEC_FREE(&sql);
}
