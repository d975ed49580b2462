#include "db/packed_rows.h"

#include "base/buffer.h"
#include "base/varint.h"

/* A chunk ends with the row that takes it past this. */
#define CHUNK_BYTES 60000
/* Zeros that follow a chunk as it is read, so that a damaged number or text ends among them. */
#define PADDING_BYTES (2 * VARINT_MAX_BYTES)

/* As in "threads(tid,name,...)", so that a copy with other columns is never taken for this one. */
static char *layout_of(const struct row_table *table)
{
    struct buffer layout = {0};
    buffer_printf(&layout, "%s", table->name);
    for (size_t i = 0; i < table->field_count; i++)
        buffer_printf(&layout, "%c%s", i ? ',' : '(', table->fields[i].column);
    buffer_printf(&layout, ")");
    return buffer_take(&layout);
}

static void pack_row(const struct names *names, const struct row_table *table, const char *row,
                     struct buffer *chunk)
{
    for (size_t i = 0; i < table->field_count; i++) {
        const struct row_field *field = &table->fields[i];
        const int64_t value = field_get(field, row);
        const char *text = field_is_text(field) ? field_to_text(names, field, value) : NULL;
        uint8_t bytes[VARINT_MAX_BYTES];
        const uint8_t *end = varint_put(bytes, field_is_text(field) ? !!text : (uint64_t)value);
        buffer_add(chunk, bytes, (size_t)(end - bytes));
        if (text)
            buffer_add(chunk, text, strlen(text) + 1);
    }
}

void packed_rows_save(struct store *store, const struct row_table *table, const void *rows,
                      size_t count)
{
    char *layout = layout_of(table);
    struct buffer chunk = {0};
    store_execute(store, "CREATE TABLE IF NOT EXISTS packed_rows (layout TEXT, data BLOB)");
    sqlite3_stmt *insert = store_prepare(store, "INSERT INTO packed_rows VALUES (?, ?)");
    for (size_t number = 0; number < count && !store->failed; number++) {
        pack_row(&store->trace.names, table, (const char *)rows + number * table->row_size, &chunk);
        if (chunk.count <= CHUNK_BYTES && number + 1 < count)
            continue;
        sqlite3_bind_text(insert, 1, layout, -1, SQLITE_STATIC);
        sqlite3_bind_blob64(insert, 2, chunk.items, chunk.count, SQLITE_STATIC);
        store_step(store, insert);
        sqlite3_reset(insert);
        chunk.count = 0;
    }
    sqlite3_finalize(insert);
    VEC_FREE(&chunk);
    free(layout);
}

/* Returns where the row ends, which is past `end` if it is cut short. */
static const uint8_t *unpack_row(const struct row_target *target, int64_t id, const uint8_t *at,
                                 const uint8_t *end)
{
    const struct row_table *table = target->table;
    for (size_t i = 0; i < table->field_count && at <= end; i++) {
        const struct row_field *field = &table->fields[i];
        /* Many values are 0, as the row is already. */
        if (!*at && field->type != VALUE_ENUM) {
            at++;
            continue;
        }
        int64_t value = (int64_t)varint_get(&at);
        if (field_is_text(field)) {
            const char *text = value ? (const char *)at : NULL;
            at += text ? strlen(text) + 1 : 0;
            value = field_from_text(&target->store->trace.names, field, text);
        }
        field_accept(target, id, field, value);
    }
    return at;
}

/* Returns the number of rows that have been read, with those of this chunk. */
static size_t unpack_chunk(const struct row_target *target, const struct buffer *chunk, size_t done,
                           size_t count)
{
    const uint8_t *at = (const uint8_t *)chunk->items;
    const uint8_t *end = at + chunk->count - PADDING_BYTES;
    while (at < end && done < count)
        at = unpack_row(target, (int64_t)++done, at, end);
    if (at != end)
        rows_fail(target->store, target->table, (int64_t)done);
    return done;
}

bool packed_rows_load(const struct row_target *target, size_t count)
{
    static const uint8_t PADDING[PADDING_BYTES];
    struct store *store = target->store;
    if (!store_query_number(store, "SELECT 1 FROM sqlite_master WHERE name = 'packed_rows'"))
        return false;
    char *layout = layout_of(target->table);
    struct buffer chunk = {0};
    size_t done = 0;
    sqlite3_stmt *query =
        store_prepare(store, "SELECT data FROM packed_rows WHERE layout = ? ORDER BY rowid");
    sqlite3_bind_text(query, 1, layout, -1, SQLITE_STATIC);
    while (store_step(store, query)) {
        const void *bytes = sqlite3_column_blob(query, 0);
        chunk.count = 0;
        buffer_add(&chunk, bytes ? bytes : "", (size_t)sqlite3_column_bytes(query, 0));
        buffer_add(&chunk, PADDING, sizeof PADDING);
        done = unpack_chunk(target, &chunk, done, count);
        /* These pages are read once, and new memory for each would cost more than reading it. */
        sqlite3_db_release_memory(store->db);
    }
    if (done && done < count)
        rows_fail(store, target->table, (int64_t)done + 1);
    sqlite3_finalize(query);
    VEC_FREE(&chunk);
    free(layout);
    return done;
}
