#include "db/writer.h"

#include "db/blocks.h"

#define RUN_SLICES 32
#define RUN_RUNS 4
/* A reader does as well with the rung below. */
#define BLOCK_RUNS_MIN 2
/* With very many threads, all open blocks are written early rather than outgrow this. */
#define OPEN_BYTES_MAX ((size_t)32 << 20)
#define BACKWARD_SLICES 32768

struct rung {
    nanos start, end;
    uint32_t count; /* of the items in `bytes` */
    uint32_t added; /* to `run`, which is for the rung above */
    VEC(uint8_t) bytes;
    struct run run;
};

struct open_track {
    struct track track;
    struct rung slices;
    struct packer packer;
    struct rung *upper;     /* RUNGS - 1 of them, once the track has proved long */
    VEC(struct slice) held; /* by a backward writer, until it turns them round */
};

struct track_writer {
    struct store *store;
    bool backward;
    struct map by_track;
    VEC(struct open_track) tracks;
    size_t open_bytes;
    int64_t sequence;
};

static void write_block(struct track_writer *writer, struct track track, uint32_t number,
                        struct rung *rung)
{
    if (rung->count >= (number ? BLOCK_RUNS_MIN : 1))
        blocks_insert(writer->store,
                      &(struct block){track, number, rung->start, rung->end, ++writer->sequence,
                                      rung->count, rung->bytes.count, rung->bytes.items});
    rung->bytes.count = rung->count = 0;
}

/* Packing goes by way of the stack, so that a short track's buffer stays small. */
static inline void append(struct track_writer *writer, struct rung *rung, const uint8_t *bytes,
                          const uint8_t *end)
{
    const size_t room = rung->bytes.capacity;
    const size_t size = (size_t)(end - bytes);
    VEC_RESERVE(&rung->bytes, rung->bytes.count + GREATER(size, sizeof(uint64_t)));
    if (size <= sizeof(uint64_t))
        __builtin_memcpy(rung->bytes.items + rung->bytes.count, bytes, sizeof(uint64_t));
    else
        __builtin_memcpy(rung->bytes.items + rung->bytes.count, bytes, size);
    rung->bytes.count += size;
    rung->count++;
    writer->open_bytes += rung->bytes.capacity - room;
}

static inline struct mix *extend_run(struct rung *rung, nanos start, nanos end)
{
    if (rung->added++ == 0)
        rung->run = (struct run){.start = start};
    rung->run.end = rung->end = end;
    return &rung->run.mix;
}

/* Hands the run of rung `number` up, and so on while that completes one. */
static void lift_run(struct track_writer *writer, struct open_track *open, uint32_t number)
{
    for (; number < RUNGS - 1; number++) {
        struct rung *below = number ? &open->upper[number - 1] : &open->slices;
        struct rung *rung = &open->upper[number];
        const struct run *run = &below->run;
        uint8_t bytes[CODEC_ITEM_MAX_BYTES] = {0};
        below->added = 0;
        if (!rung->count)
            rung->start = rung->end = run->start;
        append(writer, rung, bytes, codec_pack_run(rung->end, run, bytes));
        struct mix *mix = extend_run(rung, run->start, run->end);
        for (size_t state = 0; state < SLICE_STATES; state++)
            mix->states[state] += run->mix.states[state];
        mix->count_time += run->mix.count_time;
        if (rung->count == BLOCK_RUNS || rung->bytes.count > BLOCK_BYTES)
            write_block(writer, open->track, number + 1, rung);
        if (rung->added < RUN_RUNS)
            return;
    }
}

/* For a track that has proved long, if it is drawn as a mix. */
static void begin_runs(struct track_writer *writer, struct open_track *open)
{
    const enum track_kind kind = open->track.kind;
    if (open->upper || (kind != TRACK_THREAD && kind != TRACK_CPU && kind != TRACK_CONCURRENCY &&
                        kind != TRACK_PATH))
        return;
    open->upper = mem_alloc(RUNGS - 1, sizeof *open->upper);
    writer->open_bytes += (RUNGS - 1) * sizeof *open->upper;
}

static void add_slice(struct track_writer *writer, struct open_track *open,
                      const struct slice *slice)
{
    struct rung *rung = &open->slices;
    uint8_t bytes[CODEC_ITEM_MAX_BYTES];
    if (!rung->count)
        open->packer = (struct packer){.end = rung->start = slice->start};
    append(writer, rung, bytes, codec_pack(&open->packer, slice, bytes));
    rung->end = slice->end;
    if (open->upper) {
        struct mix *mix = extend_run(rung, slice->start, slice->end);
        mix->states[slice->state] += slice->end - slice->start;
        if (open->track.kind == TRACK_CONCURRENCY)
            mix->count_time += (double)(slice->end - slice->start) * (double)slice->count;
        if (rung->added == RUN_SLICES)
            lift_run(writer, open, 0);
    }
    if (rung->count < BLOCK_SLICES && rung->bytes.count <= BLOCK_BYTES)
        return;
    write_block(writer, open->track, 0, rung);
    begin_runs(writer, open);
}

/* Writes out all that the track holds. It may then begin again, later or earlier. */
static void finish_track(struct track_writer *writer, struct open_track *open)
{
    const int64_t sequence = writer->sequence;
    if (open->held.count > BLOCK_SLICES)
        begin_runs(writer, open);
    while (open->held.count)
        add_slice(writer, open, &open->held.items[--open->held.count]);
    write_block(writer, open->track, 0, &open->slices);
    if (open->upper && open->slices.added)
        lift_run(writer, open, 0);
    for (uint32_t number = 1; open->upper && number < RUNGS; number++) {
        if (open->upper[number - 1].added)
            lift_run(writer, open, number);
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

static void take(void *receiver, struct track track, const struct slice *slice)
{
    struct track_writer *writer = receiver;
    uint32_t number = map_get(&writer->by_track, track.kind, track.owner);
    if (!number) {
        VEC_PUSH(&writer->tracks, (struct open_track){.track = track});
        number = (uint32_t)writer->tracks.count;
        map_put(&writer->by_track, track.kind, track.owner, number);
    }
    struct open_track *open = &writer->tracks.items[number - 1];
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
    map_free(&writer->by_track);
    free(writer);
}
