#include "db/cursor.h"

#include "db/blocks.h"

/* A walk looks to both sides of where it stands, so with one block it would read two in turn. */
struct cached_track {
    struct cursor latest, former;
    nanos ended_by; /* no slice ends after this; NANOS_MAX until a seek has found none */
};

/* At up to 36 KB a block. */
#define CACHED_BLOCKS_MAX 1024
#define NEAR_SLICES 4

/* Everything that a slice points at must exist, so that no reader needs to check again. */
static bool is_in_range(const struct trace *trace, struct track track, const struct slice *slice)
{
    const thread_id thread = MAX(slice->thread, MAX(slice->waker, slice->rival));
    const uint8_t states = track.kind == TRACK_PATH ? BEHAVIOUR_COUNT : STATE_COUNT;
    return thread < trace_thread_limit(trace) && slice->object < trace_object_limit(trace) &&
           MAX(slice->stack, slice->waker_stack) <= trace->stacks.frames.count &&
           slice->call < trace->calls.count && slice->reason <= trace->reasons.all.count &&
           slice->ended_by < WAKE_SOURCE_COUNT && slice->state < states &&
           (track.kind != TRACK_CONCURRENCY || (uint64_t)slice->active < trace_thread_limit(trace));
}

static void merge_objects(struct cursor *cursor)
{
    const object_id *merged_into = cursor->store->merged_into;
    VEC_EACH (slice, &cursor->block)
        slice->object = merged_into[slice->object] ? merged_into[slice->object] : slice->object;
}

static bool unpack(struct cursor *cursor, const struct block *block)
{
    struct slice highest;
    if (block->count > cursor->block.capacity)
        VEC_FREE(&cursor->block);
    VEC_RESERVE(&cursor->block, block->count);
    cursor->block.count = block->count;
    cursor->sequence = block->sequence;
    if (!codec_unpack(block->codec, block->bytes, block->size, block->start, cursor->block.items,
                      block->count, &highest) ||
        VEC_LAST(&cursor->block)->end != block->end ||
        !is_in_range(&cursor->store->trace, cursor->track, &highest)) {
        blocks_damaged(cursor->store);
        cursor->block.count = 0;
        return false;
    }
    cursor->start = cursor->block.items->start;
    cursor->end = block->end;
    if (highest.object && cursor->store->merged_into)
        merge_objects(cursor);
    return true;
}

/* Keeps the old block if there is no other. */
static const struct slice *load(struct cursor *cursor, enum block_query direction, nanos end,
                                int64_t sequence)
{
    uint8_t bytes[BLOCK_MAX_BYTES + CODEC_ITEM_MAX_BYTES];
    struct block block = {cursor->track, .end = end, .sequence = sequence, .bytes = bytes};
    if (!blocks_fetch(cursor->store, direction, &block) || !unpack(cursor, &block))
        return NULL;
    cursor->at = direction == BLOCK_AFTER ? 0 : cursor->block.count - 1;
    return &cursor->block.items[cursor->at];
}

static bool has_loaded(const struct cursor *cursor, nanos time)
{
    return cursor->block.count && cursor->start <= time && time < cursor->end;
}

/* A walk mostly wants a slice just before the last, and now and then one just after it. */
static const struct slice *seek_in_block(struct cursor *cursor, nanos time)
{
    const struct slice *slices = cursor->block.items;
    size_t at = cursor->at;
    for (int steps = 0; steps < NEAR_SLICES; steps++) {
        if (slices[at].end <= time)
            at++;
        else if (slices[at].start > time && at && slices[at - 1].end > time)
            at--;
        else
            return &slices[cursor->at = at];
    }
    cursor->at = VEC_COUNT_UP_TO(&cursor->block, end, time);
    return &slices[cursor->at];
}

const struct slice *cursor_seek(struct cursor *cursor, nanos time)
{
    if (!has_loaded(cursor, time) && !load(cursor, BLOCK_AFTER, time, INT64_MAX))
        return NULL;
    cursor->start = MIN(cursor->start, time);
    return seek_in_block(cursor, time);
}

const struct slice *cursor_seek_or_last(struct cursor *cursor, nanos time)
{
    const struct slice *slice = cursor_seek(cursor, time);
    return slice ? slice : load(cursor, BLOCK_BEFORE, INT64_MAX, 0);
}

const struct slice *cursor_next_block(struct cursor *cursor)
{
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
    VEC_EACH (track, &store->cached) {
        cursor_close(&track->latest);
        cursor_close(&track->former);
    }
    VEC_FREE(&store->cached);
    map_free(&store->cached_by_track);
    store->cached_blocks = 0;
}

static struct cached_track *find_cached(struct store *store, struct track track)
{
    if (store->cached_blocks >= CACHED_BLOCKS_MAX)
        store_forget_cached(store);
    uint32_t number = map_get(&store->cached_by_track, track.kind, track.owner);
    if (!number) {
        VEC_PUSH(&store->cached,
                 (struct cached_track){CURSOR(store, track), CURSOR(store, track), NANOS_MAX});
        number = (uint32_t)store->cached.count;
        map_put(&store->cached_by_track, track.kind, track.owner, number);
        store->cached_blocks++;
    }
    return &store->cached.items[number - 1];
}

static const struct slice *seek_cached(struct store *store, struct track track, nanos time)
{
    struct cached_track *cached = find_cached(store, track);
    if (time >= cached->ended_by)
        return NULL;
    if (!has_loaded(&cached->latest, time) && cached->latest.block.count) {
        const struct cursor former = cached->former;
        store->cached_blocks += !former.block.items;
        cached->former = cached->latest;
        cached->latest = former;
    }
    const struct slice *found = cursor_seek(&cached->latest, time);
    cached->ended_by = found ? cached->ended_by : time;
    /* A walk goes on to other threads, and by its return these would have left the CPU's cache. */
    if (found && cached->latest.at >= NEAR_SLICES)
#pragma GCC unroll 4
        for (size_t back = 1; back <= NEAR_SLICES; back++)
            __builtin_prefetch(found - back);
    return found;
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
