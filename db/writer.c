/* Packs each track's slices into blocks, and builds its zoom levels as it goes.
 *
 * Level 0 holds the slices. A bucket of level 1 adds up 32 slices: it keeps their start, their end
 * and the time in each state. A bucket of each higher level adds up 4 buckets of the level below.
 * Levels begin once a track has filled its first block. So the next 1,024 slices of a thread give
 *
 *     level 0    1,024 slices     running 10 to 12, waiting 12 to 17, ...
 *     level 1       32 buckets    10 to 130: running 40, waiting 80; ...
 *     level 2        8 buckets    10 to 500: running 190, waiting 300; ...
 *     level 3        2 buckets
 *
 * To draw columns that are 600 wide, state_times.c takes the buckets of level 2 and unpacks no
 * slice. Where a level has no bucket, or one wider than a column, it reads the level below.
 *
 * Invariants: a track's slices come in order and do not overlap, and no block holds more items
 * than a reader has room for. */
#include "db/writer.h"

#include <string.h>

#include "base/invariant.h"
#include "db/blocks.h"

#define BUCKET_SLICES 32
#define BUCKETS_MERGED 4
/* A block with fewer buckets is not written, since a reader does as well with the level below. */
#define BLOCK_BUCKETS_MIN 2
/* With very many threads, all open blocks are written early rather than outgrow this. */
#define OPEN_BYTES_MAX ((size_t)32 << 20)
#define BACKWARD_SLICES 32768

struct zoom_level {
    nanos start, end;
    uint32_t count; /* of the items in `bytes` */
    uint32_t added; /* items that `bucket` has gathered for the level above */
    VEC(uint8_t) bytes;
    struct bucket bucket;
};

struct open_track {
    struct track track;
    struct zoom_level slices;
    struct packer packer;
    struct zoom_level *upper; /* ZOOM_LEVELS - 1 of them, once the track has proved long */
    VEC(struct slice) held;   /* by a backward writer, until it reverses them */
};

struct track_writer {
    struct store *store;
    bool backward;
    /* By kind and owner: 1 + the place in `tracks`, or 0. */
    VEC(uint32_t) numbers[TRACK_KIND_LIMIT];
    VEC(struct open_track) tracks;
    size_t open_bytes;
    int64_t sequence;
};

static void write_block(struct track_writer *writer, struct track track, uint32_t number,
                        struct zoom_level *level)
{
    INVARIANT(number < ZOOM_LEVELS && level->count <= (number ? BLOCK_BUCKETS : BLOCK_SLICES));
    if (level->count >= (number ? BLOCK_BUCKETS_MIN : 1))
        blocks_insert(writer->store,
                      &(struct block){track, number, level->start, level->end, ++writer->sequence,
                                      level->count, level->bytes.count, level->bytes.items,
                                      CODEC_VERSION});
    level->bytes.count = level->count = 0;
}

/* Where to pack the level's next item: in its buffer if that has room for the largest, or else in
 * `spare`, so that a short track's buffer stays small. */
static inline uint8_t *place_for_item(const struct zoom_level *level, uint8_t *spare)
{
    return level->bytes.capacity - level->bytes.count >= CODEC_ITEM_MAX_BYTES
               ? level->bytes.items + level->bytes.count
               : spare;
}

/* Adds the item that was packed from `bytes` to `end`. */
static inline void append(struct track_writer *writer, struct zoom_level *level,
                          const uint8_t *bytes, const uint8_t *end)
{
    const size_t room = level->bytes.capacity;
    const size_t size = (size_t)(end - bytes);
    if (room - level->bytes.count < CODEC_ITEM_MAX_BYTES) {
        VEC_RESERVE(&level->bytes, level->bytes.count + size);
        memcpy(level->bytes.items + level->bytes.count, bytes, size);
        writer->open_bytes += level->bytes.capacity - room;
    }
    level->bytes.count += size;
    level->count++;
}

static inline struct state_times *extend_bucket(struct zoom_level *level, nanos start, nanos end)
{
    if (level->added++ == 0)
        level->bucket = (struct bucket){.start = start};
    level->bucket.end = level->end = end;
    return &level->bucket.times;
}

/* Packs the bucket that level `number` has gathered into the level above. That may complete the
 * bucket which the upper level gathers, and so on upwards. */
static void lift_bucket(struct track_writer *writer, struct open_track *open, uint32_t number)
{
    for (; number < ZOOM_LEVELS - 1; number++) {
        struct zoom_level *below = number ? &open->upper[number - 1] : &open->slices;
        struct zoom_level *level = &open->upper[number];
        const struct bucket *bucket = &below->bucket;
        uint8_t spare[CODEC_ITEM_MAX_BYTES];
        uint8_t *bytes = place_for_item(level, spare);
        below->added = 0;
        if (!level->count)
            level->start = level->end = bucket->start;
        append(writer, level, bytes, codec_pack_bucket(level->end, bucket, bytes));
        struct state_times *times = extend_bucket(level, bucket->start, bucket->end);
        for (size_t state = 0; state < SLICE_STATES; state++)
            times->states[state] += bucket->times.states[state];
        times->active_time += bucket->times.active_time;
        if (level->count == BLOCK_BUCKETS || level->bytes.count > BLOCK_BYTES)
            write_block(writer, open->track, number + 1, level);
        if (level->added < BUCKETS_MERGED)
            return;
    }
}

/* Starts the zoom levels of a track that has proved long, if its kind is drawn from them. */
static void begin_buckets(struct track_writer *writer, struct open_track *open)
{
    const enum track_kind kind = open->track.kind;
    if (open->upper || (kind != TRACK_THREAD && kind != TRACK_CPU && kind != TRACK_CONCURRENCY &&
                        kind != TRACK_PATH))
        return;
    open->upper = mem_alloc(ZOOM_LEVELS - 1, sizeof *open->upper);
    writer->open_bytes += (ZOOM_LEVELS - 1) * sizeof *open->upper;
}

static void add_slice(struct track_writer *writer, struct open_track *open,
                      const struct slice *slice)
{
    struct zoom_level *level = &open->slices;
    uint8_t spare[CODEC_ITEM_MAX_BYTES];
    uint8_t *bytes = place_for_item(level, spare);
    INVARIANT(slice->since <= slice->start && slice->start <= slice->end);
    INVARIANT(slice->state < SLICE_STATES);
    INVARIANT(!level->count || slice->start >= level->end);
    if (!level->count)
        open->packer = (struct packer){.end = level->start = slice->start};
    append(writer, level, bytes, codec_pack(&open->packer, slice, bytes));
    level->end = slice->end;
    if (open->upper) {
        struct state_times *times = extend_bucket(level, slice->start, slice->end);
        times->states[slice->state] += slice->end - slice->start;
        if (open->track.kind == TRACK_CONCURRENCY)
            times->active_time += (double)(slice->end - slice->start) * (double)slice->active;
        if (level->added == BUCKET_SLICES)
            lift_bucket(writer, open, 0);
    }
    if (level->count < BLOCK_SLICES && level->bytes.count <= BLOCK_BYTES)
        return;
    write_block(writer, open->track, 0, level);
    begin_buckets(writer, open);
}

/* Writes out all that the track holds. It may then begin again, later or earlier. */
static void finish_track(struct track_writer *writer, struct open_track *open)
{
    const int64_t sequence = writer->sequence;
    if (open->held.count > BLOCK_SLICES)
        begin_buckets(writer, open);
    while (open->held.count)
        add_slice(writer, open, &open->held.items[--open->held.count]);
    write_block(writer, open->track, 0, &open->slices);
    if (open->upper && open->slices.added)
        lift_bucket(writer, open, 0);
    for (uint32_t number = 1; open->upper && number < ZOOM_LEVELS; number++) {
        if (open->upper[number - 1].added)
            lift_bucket(writer, open, number);
        write_block(writer, open->track, number, &open->upper[number - 1]);
        VEC_FREE(&open->upper[number - 1].bytes);
    }
    if (writer->backward)
        writer->sequence = sequence - BACKWARD_SLICES;
    VEC_FREE(&open->slices.bytes);
    free(open->upper);
    open->upper = NULL;
    open->slices.added = 0;
}

static void finish_tracks(struct track_writer *writer)
{
    VEC_EACH (open, &writer->tracks) {
        finish_track(writer, open);
        VEC_FREE(&open->held);
    }
    writer->open_bytes = 0;
}

static struct open_track *find_track(struct track_writer *writer, struct track track)
{
    while (writer->numbers[track.kind].count <= track.owner)
        VEC_PUSH(&writer->numbers[track.kind], 0);
    uint32_t *number = &writer->numbers[track.kind].items[track.owner];
    if (!*number) {
        VEC_PUSH(&writer->tracks, (struct open_track){.track = track});
        *number = (uint32_t)writer->tracks.count;
    }
    return &writer->tracks.items[*number - 1];
}

static void take(void *receiver, struct track track, const struct slice *slice)
{
    struct track_writer *writer = receiver;
    struct open_track *open = find_track(writer, track);
    if (writer->backward)
        VEC_PUSH(&open->held, *slice);
    else
        add_slice(writer, open, slice);
    if (open->held.count == BACKWARD_SLICES)
        finish_track(writer, open);
    if (writer->open_bytes > OPEN_BYTES_MAX)
        finish_tracks(writer);
}

struct track_writer *writer_open(struct store *store, bool backward)
{
    struct track_writer *writer = mem_alloc(1, sizeof *writer);
    writer->store = store;
    writer->backward = backward;
    return writer;
}

struct slice_sink writer_sink(struct track_writer *writer)
{
    return (struct slice_sink){take, writer};
}

void writer_close(struct track_writer *writer)
{
    finish_tracks(writer);
    VEC_FREE(&writer->tracks);
    for (size_t kind = 0; kind < COUNT_OF(writer->numbers); kind++)
        VEC_FREE(&writer->numbers[kind]);
    free(writer);
}
