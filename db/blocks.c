/* The tables of blocks, and writing slices into them. */
#include "db/codec.h"
#include "db/private.h"

/* With very many threads, all open blocks are written early rather than outgrow this. */
#define OPEN_SLICES_MAX (512 * 1024)

static const char *table_name(bool derived)
{
    return derived ? "program_blocks" : "blocks";
}

void store_create_blocks(struct store *store, bool derived)
{
    const char *schema = store->writable ? "main" : "temp";
    const char *table = table_name(derived);
    store_execute(store, label("CREATE TABLE IF NOT EXISTS %s.%s (track INTEGER, start_ns INTEGER, "
                               "end_ns INTEGER, sequence INTEGER, slices INTEGER, totals BLOB, "
                               "data BLOB); DELETE FROM %s.%s",
                               schema, table, schema, table)
                             .text);
    store_execute(store, label("CREATE INDEX IF NOT EXISTS %s.%s_by_time ON %s "
                               "(track, end_ns, sequence)",
                               schema, table, table)
                             .text);
}

sqlite3_stmt *store_block_query(struct store *store, enum block_query query, struct track track)
{
    static const struct {
        const char *before, *after;
    } SQL[] = {
        [BLOCK_INSERT] = {"INSERT INTO", "(track, " BLOCK_COLUMNS ") VALUES (?, ?, ?, ?, ?, ?, ?)"},
        [BLOCK_AFTER] = {"SELECT " BLOCK_COLUMNS " FROM",
                         "WHERE track = ?1 AND (end_ns, sequence) > (?2, ?3) "
                         "ORDER BY end_ns, sequence"},
        [BLOCK_BEFORE] = {"SELECT " BLOCK_COLUMNS " FROM",
                          "WHERE track = ?1 AND (end_ns, sequence) < (?2, ?3) "
                          "ORDER BY end_ns DESC, sequence DESC"},
    };
    const bool derived = track.kind >= TRACK_CONCURRENCY;
    sqlite3_stmt **statement = &store->block_queries[derived][query];
    if (!*statement)
        *statement = store_prepare(
            store,
            label("%s %s %s", SQL[query].before, table_name(derived), SQL[query].after).text);
    if (store->failed)
        return NULL;
    sqlite3_bind_int64(*statement, 1, (int64_t)track.kind << 32 | track.owner);
    return *statement;
}

static void reverse(struct slice *first, struct slice *last)
{
    for (; first < last; first++, last--) {
        const struct slice swapped = *first;
        *first = *last;
        *last = swapped;
    }
}

static void write_block(struct store *store, struct open_block *block)
{
    struct slice *slices = block->slices.items;
    const size_t count = block->slices.count;
    block->slices.count = 0;
    sqlite3_stmt *insert = count ? store_block_query(store, BLOCK_INSERT, block->track) : NULL;
    if (!insert)
        return;
    if (store->backward)
        reverse(slices, slices + count - 1);
    uint8_t data[BLOCK_SLICES * CODEC_SLICE_MAX_BYTES];
    uint8_t totals[CODEC_TOTALS_MAX_BYTES];
    store->blocks_written++;
    sqlite3_bind_int64(insert, 2 + BLOCK_START, slices[0].start);
    sqlite3_bind_int64(insert, 2 + BLOCK_END, slices[count - 1].end);
    sqlite3_bind_int64(insert, 2 + BLOCK_SEQUENCE,
                       store->backward ? -store->blocks_written : store->blocks_written);
    sqlite3_bind_int64(insert, 2 + BLOCK_COUNT, (int64_t)count);
    sqlite3_bind_blob64(insert, 2 + BLOCK_TOTALS, totals, codec_pack_totals(slices, count, totals),
                        SQLITE_STATIC);
    sqlite3_bind_blob64(insert, 2 + BLOCK_DATA, data, codec_pack(slices, count, data),
                        SQLITE_STATIC);
    store_step(store, insert);
    sqlite3_reset(insert);
    sqlite3_clear_bindings(insert);
}

void store_free_open_blocks(struct store *store)
{
    VEC_EACH (block, &store->open)
        VEC_FREE(&block->slices);
    VEC_FREE(&store->open);
    map_free(&store->open_by_track);
    store->open_room = 0;
}

void store_flush(struct store *store)
{
    VEC_EACH (block, &store->open)
        write_block(store, block);
    store_free_open_blocks(store);
}

static void take(void *receiver, struct track track, const struct slice *slice)
{
    struct store *store = receiver;
    uint32_t number = map_get(&store->open_by_track, track.kind, track.owner);
    if (!number) {
        VEC_PUSH(&store->open, (struct open_block){.track = track});
        number = (uint32_t)store->open.count;
        map_put(&store->open_by_track, track.kind, track.owner, number);
    }
    struct open_block *block = &store->open.items[number - 1];
    const size_t room = block->slices.capacity;
    VEC_PUSH(&block->slices, *slice);
    store->open_room += block->slices.capacity - room;
    if (block->slices.count == BLOCK_SLICES)
        write_block(store, block);
    if (store->open_room > OPEN_SLICES_MAX)
        store_flush(store);
}

struct slice_sink store_sink(struct store *store)
{
    store->backward = false;
    return (struct slice_sink){take, store};
}

struct slice_sink store_backward_sink(struct store *store)
{
    store->backward = true;
    return (struct slice_sink){take, store};
}
