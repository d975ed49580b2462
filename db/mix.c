/* What each column of a row is made of, read from the highest rung that is fine enough. A run no
 * longer than a column is shared between the two that it may touch. */
#include "base/parallel.h"
#include "db/blocks.h"

struct rung_reader {
    struct run *runs;
    size_t count, at;
    nanos bare_until; /* no run starts before this that is not in `runs` */
};

struct mixer {
    nanos from, step;
    struct mix *mixes;
    struct cursor slices;
    struct rung_reader upper[RUNGS - 1];
};

/* The first run that ends after `time`, which never goes back; or NULL if none starts before `to`.
 */
static const struct run *seek_run(struct mixer *mixer, uint32_t rung, nanos time, nanos to)
{
    struct rung_reader *reader = &mixer->upper[rung - 1];
    while (reader->at < reader->count && reader->runs[reader->at].end <= time)
        reader->at++;
    if (reader->at == reader->count && reader->bare_until < to) {
        uint8_t bytes[BLOCK_MAX_BYTES + CODEC_ITEM_MAX_BYTES];
        struct block block = {mixer->slices.track, rung, .end = time, .sequence = INT64_MAX,
                              .bytes = bytes};
        reader->bare_until =
            blocks_fetch(mixer->slices.store, BLOCK_AFTER, &block) ? block.start : INT64_MAX;
        if (reader->bare_until >= to)
            return NULL;
        if (!codec_unpack_runs(bytes, block.size, block.start, reader->runs, block.count) ||
            reader->runs[block.count - 1].end != block.end) {
            blocks_damaged(mixer->slices.store);
            reader->count = reader->at = 0;
            return NULL;
        }
        reader->count = block.count;
        for (reader->at = 0; reader->runs[reader->at].end <= time;)
            reader->at++;
    }
    return reader->at < reader->count ? &reader->runs[reader->at] : NULL;
}

static void spread_run(const struct mixer *mixer, const struct run *run, nanos from, nanos to)
{
    for (nanos column = (from - mixer->from) / mixer->step; from < to; column++) {
        const nanos length = LESSER(to, mixer->from + (column + 1) * mixer->step) - from;
        const double share = (double)length / (double)(run->end - run->start);
        struct mix *mix = &mixer->mixes[column];
        for (size_t state = 0; state < SLICE_STATES; state++)
            mix->states[state] += (nanos)(share * (double)run->mix.states[state] + 0.5);
        mix->count_time += share * run->mix.count_time;
        from += length;
    }
}

static void spread_slices(struct mixer *mixer, nanos from, nanos to)
{
    struct mix *mix = &mixer->mixes[(from - mixer->from) / mixer->step];
    nanos edge = mixer->from + (mix - mixer->mixes + 1) * mixer->step;
    for (const struct slice *slice = cursor_seek(&mixer->slices, from); slice && slice->start < to;
         slice = slice->end < to ? cursor_next(&mixer->slices) : NULL) {
        const nanos end = LESSER(slice->end, to);
        for (from = GREATER(slice->start, from); from < end;) {
            for (; from >= edge; edge += mixer->step)
                mix++;
            const nanos length = LESSER(end, edge) - from;
            mix->states[slice->state] += length;
            mix->count_time += (double)length * (double)slice->count;
            from += length;
        }
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each rung */
static void spread(struct mixer *mixer, uint32_t rung, nanos from, nanos to)
{
    if (from >= to)
        return;
    if (rung == 0) {
        spread_slices(mixer, from, to);
        return;
    }
    for (const struct run *run = seek_run(mixer, rung, from, to); run && run->start < to;
         run = run->end < to ? seek_run(mixer, rung, run->end, to) : NULL) {
        if (run->end - run->start > mixer->step)
            continue;
        spread(mixer, rung - 1, from, run->start);
        spread_run(mixer, run, GREATER(from, run->start), LESSER(to, run->end));
        from = run->end;
    }
    spread(mixer, rung - 1, from, to);
}

struct grid {
    struct store *store;
    const struct track *tracks;
    struct columns columns;
    struct mix *mixes;
};

static void mix_row(void *context, size_t row, size_t worker)
{
    (void)worker;
    const struct grid *grid = context;
    const struct columns *columns = &grid->columns;
    struct run runs[RUNGS - 1][BLOCK_RUNS];
    struct mixer mixer = {columns->from, columns->step, grid->mixes + row * columns->count,
                          .slices = CURSOR(grid->store, grid->tracks[row])};
    for (size_t rung = 0; rung < RUNGS - 1; rung++)
        mixer.upper[rung].runs = runs[rung];
    const struct track track = grid->tracks[row];
    const struct trace *trace = store_trace(grid->store);
    const nanos end =
        track.kind == TRACK_THREAD ? trace->threads.items[track.owner].end : NANOS_MAX;
    spread(&mixer, RUNGS - 1, columns->from,
           LESSER(columns->from + columns->step * (nanos)columns->count, end));
    cursor_close(&mixer.slices);
}

void store_mix(struct store *store, const struct track *tracks, size_t count,
               struct columns columns, struct mix *mixes)
{
    parallel_run("Drawing", count, mix_row, &(struct grid){store, tracks, columns, mixes});
}
