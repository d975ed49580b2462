/* What each column of a row is made of, read from the highest zoom level that is fine enough. A
 * bucket no longer than a column is shared between the two that it may touch. */
#include "base/parallel.h"
#include "db/blocks.h"
#include "db/cursor.h"

struct level_reader {
    struct bucket *buckets;
    size_t count, at;
    nanos empty_until; /* no bucket starts before this that is not in `buckets` */
};

struct row_reader {
    nanos from, step;
    struct state_times *cells;
    struct cursor slices;
    struct level_reader upper[ZOOM_LEVELS - 1];
};

/* The first bucket that ends after `time`, which never goes back; or NULL if none starts before
 * `to`. */
static const struct bucket *seek_bucket(struct row_reader *row, uint32_t zoom_level, nanos time,
                                        nanos to)
{
    struct level_reader *reader = &row->upper[zoom_level - 1];
    while (reader->at < reader->count && reader->buckets[reader->at].end <= time)
        reader->at++;
    if (reader->at == reader->count && reader->empty_until < to) {
        uint8_t bytes[BLOCK_MAX_BYTES + CODEC_ITEM_MAX_BYTES];
        struct block block = {row->slices.track, zoom_level, .end = time, .sequence = INT64_MAX,
                              .bytes = bytes};
        reader->empty_until =
            blocks_fetch(row->slices.store, BLOCK_AFTER, &block) ? block.start : INT64_MAX;
        if (reader->empty_until >= to)
            return NULL;
        if (!codec_unpack_buckets(bytes, block.size, block.start, reader->buckets, block.count) ||
            reader->buckets[block.count - 1].end != block.end) {
            blocks_damaged(row->slices.store);
            reader->count = reader->at = 0;
            return NULL;
        }
        reader->count = block.count;
        for (reader->at = 0; reader->buckets[reader->at].end <= time;)
            reader->at++;
    }
    return reader->at < reader->count ? &reader->buckets[reader->at] : NULL;
}

static void share_bucket(const struct row_reader *row, const struct bucket *bucket, nanos from,
                         nanos to)
{
    for (nanos column = (from - row->from) / row->step; from < to; column++) {
        const nanos length = MIN(to, row->from + (column + 1) * row->step) - from;
        const double share = (double)length / (double)(bucket->end - bucket->start);
        struct state_times *times = &row->cells[column];
        for (size_t state = 0; state < SLICE_STATES; state++)
            times->states[state] += (nanos)(share * (double)bucket->times.states[state] + 0.5);
        times->active_time += share * bucket->times.active_time;
        from += length;
    }
}

static void share_slices(struct row_reader *row, nanos from, nanos to)
{
    struct state_times *times = &row->cells[(from - row->from) / row->step];
    nanos edge = row->from + (times - row->cells + 1) * row->step;
    for (const struct slice *slice = cursor_seek(&row->slices, from); slice && slice->start < to;
         slice = slice->end < to ? cursor_next(&row->slices) : NULL) {
        const nanos end = MIN(slice->end, to);
        for (from = MAX(slice->start, from); from < end;) {
            for (; from >= edge; edge += row->step)
                times++;
            const nanos length = MIN(end, edge) - from;
            times->states[slice->state] += length;
            times->active_time += (double)length * (double)slice->active;
            from += length;
        }
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each zoom level */
static void share_among_columns(struct row_reader *row, uint32_t zoom_level, nanos from, nanos to)
{
    if (from >= to)
        return;
    if (zoom_level == 0) {
        share_slices(row, from, to);
        return;
    }
    for (const struct bucket *bucket = seek_bucket(row, zoom_level, from, to);
         bucket && bucket->start < to;
         bucket = bucket->end < to ? seek_bucket(row, zoom_level, bucket->end, to) : NULL) {
        if (bucket->end - bucket->start > row->step)
            continue;
        share_among_columns(row, zoom_level - 1, from, bucket->start);
        share_bucket(row, bucket, MAX(from, bucket->start), MIN(to, bucket->end));
        from = bucket->end;
    }
    share_among_columns(row, zoom_level - 1, from, to);
}

struct grid {
    struct store *store;
    const struct track *tracks;
    struct columns columns;
    struct state_times *cells;
};

static void read_row(void *context, size_t number, size_t worker)
{
    (void)worker;
    const struct grid *grid = context;
    const struct columns *columns = &grid->columns;
    struct bucket buckets[ZOOM_LEVELS - 1][BLOCK_BUCKETS];
    struct row_reader row = {columns->from, columns->step, grid->cells + number * columns->count,
                             .slices = CURSOR(grid->store, grid->tracks[number])};
    for (size_t zoom_level = 0; zoom_level < ZOOM_LEVELS - 1; zoom_level++)
        row.upper[zoom_level].buckets = buckets[zoom_level];
    const struct track track = grid->tracks[number];
    const struct trace *trace = &grid->store->trace;
    const nanos end =
        track.kind == TRACK_THREAD ? trace_thread(trace, track.owner)->end : NANOS_MAX;
    share_among_columns(&row, ZOOM_LEVELS - 1, columns->from,
                        MIN(columns->from + columns->step * (nanos)columns->count, end));
    cursor_close(&row.slices);
}

void store_state_times(struct store *store, const struct track *tracks, size_t count,
                       struct columns columns, struct state_times *cells)
{
    parallel_run("Drawing", count, read_row, &(struct grid){store, tracks, columns, cells});
}
