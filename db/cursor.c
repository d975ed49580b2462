#include <string.h>

#include "db/codec.h"
#include "db/private.h"

/* At 16 KB a block. */
#define CACHED_TRACKS_MAX 2048

/* Everything that a slice points at must exist, so that no reader needs to check again. */
static bool resolve(const struct trace *trace, struct track track, struct slice *slice)
{
    const thread_id thread = GREATER(slice->thread, GREATER(slice->waker, slice->rival));
    const uint8_t states = track.kind == TRACK_PATH ? BEHAVIOUR_COUNT : STATE_COUNT;
    if (thread >= trace->threads.count || slice->object >= trace->objects.count ||
        GREATER(slice->stack, slice->waker_stack) > trace->stacks.frames.count ||
        slice->call >= trace->calls.count || slice->cause >= CAUSE_COUNT ||
        slice->state >= states ||
        (track.kind == TRACK_CONCURRENCY && (uint64_t)slice->count >= trace->threads.count))
        return false;
    if (trace->objects.items[slice->object].same_as)
        slice->object = trace->objects.items[slice->object].same_as;
    return true;
}

static bool unpack_row(struct cursor *cursor, sqlite3_stmt *row)
{
    const int64_t count = sqlite3_column_int64(row, BLOCK_COUNT);
    const uint8_t *data = sqlite3_column_blob(row, BLOCK_DATA);
    bool sound = data && count > 0 && count <= BLOCK_SLICES;
    if (sound) {
        VEC_RESERVE(&cursor->block, (size_t)count);
        cursor->block.count = (size_t)count;
        cursor->sequence = sqlite3_column_int64(row, BLOCK_SEQUENCE);
        sound = codec_unpack(data, (size_t)sqlite3_column_bytes(row, BLOCK_DATA),
                             sqlite3_column_int64(row, BLOCK_START), cursor->block.items,
                             cursor->block.count) &&
                VEC_LAST(&cursor->block)->end == sqlite3_column_int64(row, BLOCK_END) &&
                sqlite3_column_type(row, BLOCK_END) == SQLITE_INTEGER &&
                sqlite3_column_type(row, BLOCK_SEQUENCE) == SQLITE_INTEGER;
    }
    for (size_t i = 0; sound && i < cursor->block.count; i++)
        sound = resolve(&cursor->store->trace, cursor->track, &cursor->block.items[i]);
    if (!sound) {
        store_fail(cursor->store, "a block of slices is damaged");
        cursor->block.count = 0;
    }
    return sound;
}

static sqlite3_stmt *query_blocks(const struct cursor *cursor, enum block_query direction,
                                  nanos end, int64_t sequence)
{
    sqlite3_stmt *query = store_block_query(cursor->store, direction, cursor->track);
    if (query) {
        sqlite3_bind_int64(query, 2, end);
        sqlite3_bind_int64(query, 3, sequence);
    }
    return query;
}

/* Keeps the old block if there is no other. */
static const struct slice *load(struct cursor *cursor, enum block_query direction, nanos end,
                                int64_t sequence)
{
    sqlite3_stmt *query = query_blocks(cursor, direction, end, sequence);
    const bool found = store_step(cursor->store, query) && unpack_row(cursor, query);
    sqlite3_reset(query);
    if (!found)
        return NULL;
    cursor->at = direction == BLOCK_AFTER ? 0 : cursor->block.count - 1;
    return &cursor->block.items[cursor->at];
}

const struct slice *cursor_seek(struct cursor *cursor, nanos time)
{
    const bool loaded = cursor->block.count && cursor->block.items[0].start <= time &&
                        time < VEC_LAST(&cursor->block)->end;
    if (!loaded && !load(cursor, BLOCK_AFTER, time, INT64_MAX))
        return NULL;
    cursor->at = VEC_COUNT_UP_TO(&cursor->block, end, time);
    return &cursor->block.items[cursor->at];
}

const struct slice *cursor_seek_or_last(struct cursor *cursor, nanos time)
{
    const struct slice *slice = cursor_seek(cursor, time);
    return slice ? slice : load(cursor, BLOCK_BEFORE, INT64_MAX, 0);
}

const struct slice *cursor_next(struct cursor *cursor)
{
    if (cursor->at + 1 < cursor->block.count)
        return &cursor->block.items[++cursor->at];
    return load(cursor, BLOCK_AFTER, VEC_LAST(&cursor->block)->end, cursor->sequence);
}

const struct slice *cursor_previous(struct cursor *cursor)
{
    if (cursor->at > 0)
        return &cursor->block.items[--cursor->at];
    return load(cursor, BLOCK_BEFORE, VEC_LAST(&cursor->block)->end, cursor->sequence);
}

void cursor_close(struct cursor *cursor)
{
    VEC_FREE(&cursor->block);
}

void store_forget_cached(struct store *store)
{
    VEC_EACH (cursor, &store->cached)
        cursor_close(cursor);
    VEC_FREE(&store->cached);
    map_free(&store->cached_by_track);
}

static const struct slice *seek_cached(struct store *store, struct track track, nanos time)
{
    uint32_t number = map_get(&store->cached_by_track, track.kind, track.owner);
    if (!number) {
        if (store->cached.count == CACHED_TRACKS_MAX)
            store_forget_cached(store);
        VEC_PUSH(&store->cached, CURSOR(store, track));
        number = (uint32_t)store->cached.count;
        map_put(&store->cached_by_track, track.kind, track.owner, number);
    }
    return cursor_seek(&store->cached.items[number - 1], time);
}

bool store_slice_after(struct store *store, struct track track, nanos time, struct slice *slice)
{
    const struct slice *found = seek_cached(store, track, time);
    if (found)
        *slice = *found;
    return found;
}

bool store_slice_at(struct store *store, struct track track, nanos time, struct slice *slice)
{
    const struct slice *found = seek_cached(store, track, time);
    if (!found || found->start > time)
        return false;
    *slice = *found;
    return true;
}

struct columns {
    nanos from, step, to;
    struct mix *mixes;
};

static void spread_slice(const struct columns *columns, const struct slice *slice)
{
    const nanos end = LESSER(slice->end, columns->to);
    for (nanos time = GREATER(slice->start, columns->from); time < end;) {
        const nanos column = (time - columns->from) / columns->step;
        const nanos length = LESSER(end, columns->from + (column + 1) * columns->step) - time;
        columns->mixes[column].states[slice->state] += length;
        columns->mixes[column].count_time += (double)length * (double)slice->count;
        time += length;
    }
}

/* A block that lies inside one column need not be unpacked. */
static bool add_totals(const struct columns *columns, sqlite3_stmt *row)
{
    const nanos start = sqlite3_column_int64(row, BLOCK_START);
    const nanos end = sqlite3_column_int64(row, BLOCK_END);
    if (start < columns->from || end <= start)
        return false;
    const nanos column = (start - columns->from) / columns->step;
    const uint8_t *bytes = sqlite3_column_blob(row, BLOCK_TOTALS);
    struct mix totals;
    if (end > columns->from + (column + 1) * columns->step || !bytes ||
        !codec_unpack_totals(bytes, (size_t)sqlite3_column_bytes(row, BLOCK_TOTALS), &totals))
        return false;
    for (size_t state = 0; state < SLICE_STATES; state++)
        columns->mixes[column].states[state] += LESSER(totals.states[state], end - start);
    columns->mixes[column].count_time += totals.count_time;
    return true;
}

void store_mix(struct store *store, struct track track, nanos from, nanos step, size_t count,
               struct mix *mixes)
{
    const struct columns columns = {from, step, from + step * (nanos)count, mixes};
    memset(mixes, 0, count * sizeof *mixes);
    struct cursor cursor = CURSOR(store, track);
    sqlite3_stmt *row = query_blocks(&cursor, BLOCK_AFTER, from, INT64_MAX);
    while (store_step(store, row) && sqlite3_column_int64(row, BLOCK_START) < columns.to) {
        if (add_totals(&columns, row) || !unpack_row(&cursor, row))
            continue;
        VEC_EACH (slice, &cursor.block)
            spread_slice(&columns, slice);
    }
    sqlite3_reset(row);
    cursor_close(&cursor);
}
