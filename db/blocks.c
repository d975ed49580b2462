#include "db/blocks.h"

#include <string.h>

#include "db/recent.h"
#include "db/resident.h"

#define DAMAGED "a block of slices is damaged"
/* For each table. It holds those of about five million events. */
#define RESIDENT_BYTES_MAX ((size_t)16 << 20)
#define COLUMNS "start_ns, end_ns, sequence, items, data"
enum column {
    START,
    END,
    SEQUENCE,
    ITEMS,
    DATA,
    CODEC
};

static const char *table_name(bool derived)
{
    return derived ? "program_blocks" : "blocks";
}

void blocks_create(struct store *store, bool derived)
{
    const char *schema = store->writable ? "main" : "temp";
    const char *table = table_name(derived);
    free(store->recent);
    store->recent = NULL;
    resident_free(store->resident[derived]);
    store->resident[derived] = resident_new(RESIDENT_BYTES_MAX);
    store_execute(store, label("CREATE TABLE IF NOT EXISTS %s.%s (track INTEGER, start_ns INTEGER, "
                               "end_ns INTEGER, sequence INTEGER, items INTEGER, data BLOB, "
                               "codec INTEGER); "
                               "DELETE FROM %s.%s",
                               schema, table, schema, table)
                             .text);
    store_execute(store, label("CREATE INDEX IF NOT EXISTS %s.%s_by_time ON %s "
                               "(track, end_ns, sequence)",
                               schema, table, table)
                             .text);
}

static bool is_derived(const struct block *block)
{
    return track_is_derived(block->track.kind);
}

/* Makes `*statement` if it is NULL, and binds the track. Returns it; NULL if the store has failed.
 */
static sqlite3_stmt *begin_statement(struct store *store, enum block_query query,
                                     const struct block *block, sqlite3_stmt **statement)
{
    static const struct {
        const char *before, *after;
    } SQL[] = {
        [BLOCK_INSERT] = {"INSERT INTO",
                          "(track, " COLUMNS ", codec) VALUES (?, ?, ?, ?, ?, ?, ?)"},
        [BLOCK_AFTER] = {"SELECT " COLUMNS ", %s FROM",
                         "WHERE track = ?1 AND (end_ns, sequence) > (?2, ?3) "
                         "ORDER BY end_ns, sequence"},
        [BLOCK_BEFORE] = {"SELECT " COLUMNS ", %s FROM",
                          "WHERE track = ?1 AND (end_ns, sequence) < (?2, ?3) "
                          "ORDER BY end_ns DESC, sequence DESC"},
    };
    const bool derived = is_derived(block);
    /* Format 1 has one codec, and no column for it. Its derived blocks are never read. */
    const char *codec = store->format == 1 && !derived ? "1" : "codec";
    if (!*statement)
        *statement = store_prepare(store, label("%s %s %s", label(SQL[query].before, codec).text,
                                                table_name(derived), SQL[query].after)
                                              .text);
    if (store->failed)
        return NULL;
    sqlite3_bind_int64(*statement, 1, block_key(block));
    return *statement;
}

void blocks_insert(struct store *store, const struct block *block)
{
    resident_add(store->resident[is_derived(block)], block);
    store_lock(store);
    sqlite3_stmt *insert = begin_statement(store, BLOCK_INSERT, block,
                                           &store->block_queries[is_derived(block)][BLOCK_INSERT]);
    if (insert) {
        sqlite3_bind_int64(insert, 2 + START, block->start);
        sqlite3_bind_int64(insert, 2 + END, block->end);
        sqlite3_bind_int64(insert, 2 + SEQUENCE, block->sequence);
        sqlite3_bind_int64(insert, 2 + ITEMS, (int64_t)block->count);
        sqlite3_bind_blob64(insert, 2 + DATA, block->bytes, block->size, SQLITE_STATIC);
        sqlite3_bind_int64(insert, 2 + CODEC, block->codec);
        store_step(store, insert);
        sqlite3_reset(insert);
        sqlite3_bind_null(insert, 2 + DATA);
    }
    store_unlock(store);
}

/* A damaged index could lead back to a block already read, and so round for ever. */
static bool read_row(sqlite3_stmt *row, enum block_query direction, struct block *block)
{
    const struct block before = *block;
    const void *bytes = sqlite3_column_blob(row, DATA);
    block->start = sqlite3_column_int64(row, START);
    block->end = sqlite3_column_int64(row, END);
    block->sequence = sqlite3_column_int64(row, SEQUENCE);
    block->count = (size_t)sqlite3_column_int64(row, ITEMS);
    block->size = (size_t)sqlite3_column_bytes(row, DATA);
    block->codec = (uint32_t)sqlite3_column_int64(row, CODEC);
    if (!bytes || block->codec - 1 >= CODEC_VERSION || block->size > BLOCK_MAX_BYTES ||
        block_order(block, &before) != (direction == BLOCK_AFTER ? 1 : -1) ||
        block->count - 1 >= (block->zoom_level ? BLOCK_BUCKETS : BLOCK_SLICES))
        return false;
    memcpy(block->bytes, bytes, block->size);
    memset(block->bytes + block->size, 0, CODEC_ITEM_MAX_BYTES);
    return true;
}

static void begin_search(struct store *store, enum block_query direction, const struct block *from,
                         sqlite3_stmt **query)
{
    if (!begin_statement(store, direction, from, query))
        return;
    sqlite3_bind_int64(*query, 2, from->end);
    sqlite3_bind_int64(*query, 3, from->sequence);
}

static bool take_row(struct store *store, sqlite3_stmt *query, enum block_query direction,
                     struct block *block)
{
    if (!store_step(store, query))
        return false;
    const bool sound = read_row(query, direction, block);
    if (!sound)
        store_fail(store, DAMAGED);
    return sound;
}

static bool fetch_by_search(struct store *store, enum block_query direction, struct block *block)
{
    sqlite3_stmt **query = &store->block_queries[is_derived(block)][direction];
    begin_search(store, direction, block, query);
    const bool found = take_row(store, *query, direction, block);
    sqlite3_reset(*query);
    return found;
}

static struct scan_place place_of(const struct block *block)
{
    return (struct scan_place){block_key(block), block->end, block->sequence};
}

static bool fetch_by_scan(struct store *store, struct block *block)
{
    struct block_scan *scan = scans_choose(&store->scans[is_derived(block)], place_of(block));
    if (!scan->is_open)
        begin_search(store, BLOCK_AFTER, block, &scan->query);
    scan->is_open = take_row(store, scan->query, BLOCK_AFTER, block);
    scan->place = place_of(block);
    if (!scan->is_open)
        scan_close(scan);
    return scan->is_open;
}

static bool fetch_and_remember(struct store *store, struct block *block)
{
    const struct block asked = *block;
    if (recent_find(store->recent, block))
        return true;
    const bool found = fetch_by_search(store, BLOCK_AFTER, block);
    if (found)
        recent_keep(&store->recent, &asked, block);
    return found;
}

bool blocks_fetch(struct store *store, enum block_query direction, struct block *block)
{
    struct resident *resident = store->resident[is_derived(block)];
    const enum resident_answer answer =
        resident ? resident_fetch(resident, direction == BLOCK_AFTER, block) : RESIDENT_NOT_KEPT;
    if (answer != RESIDENT_NOT_KEPT)
        return answer == RESIDENT_FOUND;
    store_lock(store);
    const bool found = direction != BLOCK_AFTER ? fetch_by_search(store, direction, block)
                       : store->writable        ? fetch_by_scan(store, block)
                                                : fetch_and_remember(store, block);
    store_unlock(store);
    return found;
}

void blocks_damaged(struct store *store)
{
    store_lock(store);
    store_fail(store, DAMAGED);
    store_unlock(store);
}

void store_find_epochs(struct store *store, uint64_t slices, struct moments *ends)
{
    store_lock(store);
    sqlite3_stmt *query = store_prepare(
        store, "SELECT end_ns, items FROM blocks WHERE track < 1 << 32 ORDER BY end_ns");
    for (uint64_t gathered = 0; store_step(store, query);) {
        gathered += (uint64_t)sqlite3_column_int64(query, 1);
        if (gathered >= slices)
            VEC_PUSH(ends, sqlite3_column_int64(query, 0));
        gathered = gathered >= slices ? 0 : gathered;
    }
    sqlite3_finalize(query);
    store_unlock(store);
}
