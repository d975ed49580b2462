/* Invariant: until `has_overflowed`, every block of slices that was added is here. */
#include "db/resident.h"

#include <pthread.h>
#include <string.h>

#include "base/map.h"

#define CHUNK_BYTES ((size_t)1 << 18)

struct resident_track {
    VEC(struct block) blocks;
    bool is_out_of_order; /* as the critical path is, which is written from its end */
};

struct resident {
    pthread_mutex_t lock;
    size_t bytes_left;
    bool has_overflowed;
    VEC(struct resident_track) tracks;
    struct map by_track;
    VEC(uint8_t *) chunks; /* that the blocks' bytes lie in */
    size_t chunk_used;
};

struct resident *resident_new(size_t bytes_max)
{
    struct resident *resident = mem_alloc(1, sizeof *resident);
    pthread_mutex_init(&resident->lock, NULL);
    resident->bytes_left = bytes_max;
    return resident;
}

static void drop_all(struct resident *resident)
{
    VEC_EACH (track, &resident->tracks)
        VEC_FREE(&track->blocks);
    VEC_EACH (chunk, &resident->chunks)
        free(*chunk);
    VEC_FREE(&resident->tracks);
    VEC_FREE(&resident->chunks);
    map_free(&resident->by_track);
}

static uint8_t *copy_bytes(struct resident *resident, const struct block *block)
{
    if (!resident->chunks.count || resident->chunk_used + block->size > CHUNK_BYTES) {
        VEC_PUSH(&resident->chunks, mem_alloc(CHUNK_BYTES, 1));
        resident->chunk_used = 0;
    }
    uint8_t *copy = *VEC_LAST(&resident->chunks) + resident->chunk_used;
    resident->chunk_used += block->size;
    return memcpy(copy, block->bytes, block->size);
}

static void keep(struct resident *resident, const struct block *block)
{
    struct resident_track *track =
        MAP_ITEM(&resident->by_track, block->track.kind, block->track.owner, &resident->tracks,
                 (struct resident_track){0});
    track->is_out_of_order |=
        track->blocks.count && block_order(VEC_LAST(&track->blocks), block) > 0;
    VEC_PUSH(&track->blocks, *block);
    VEC_LAST(&track->blocks)->bytes = copy_bytes(resident, block);
}

void resident_add(struct resident *resident, const struct block *block)
{
    /* A track's list may have room for four times as many blocks as it holds. */
    const size_t cost = block->size + 4 * sizeof *block;
    if (block->zoom_level)
        return;
    pthread_mutex_lock(&resident->lock);
    resident->has_overflowed |= cost > resident->bytes_left;
    if (resident->has_overflowed) {
        drop_all(resident);
    } else {
        resident->bytes_left -= cost;
        keep(resident, block);
    }
    pthread_mutex_unlock(&resident->lock);
}

static int in_order(const void *left, const void *right)
{
    return block_order(left, right);
}

/* NULL if there is none. */
static const struct block *neighbour_of(struct resident *resident, bool forward,
                                        const struct block *place)
{
    const uint32_t number = map_get(&resident->by_track, place->track.kind, place->track.owner);
    if (!number)
        return NULL;
    struct resident_track *track = &resident->tracks.items[number - 1];
    if (track->is_out_of_order)
        VEC_SORT(&track->blocks, in_order);
    track->is_out_of_order = false;
    const struct block *blocks = track->blocks.items;
    size_t at = mem_count_not_after(blocks, track->blocks.count, sizeof *blocks, place, in_order);
    if (forward)
        return at < track->blocks.count ? &blocks[at] : NULL;
    at -= at && block_order(&blocks[at - 1], place) == 0;
    return at ? &blocks[at - 1] : NULL;
}

enum resident_answer resident_fetch(struct resident *resident, bool forward, struct block *block)
{
    if (block->zoom_level)
        return RESIDENT_NOT_KEPT;
    pthread_mutex_lock(&resident->lock);
    const struct block *found = neighbour_of(resident, forward, block);
    const enum resident_answer answer = found                      ? RESIDENT_FOUND
                                        : resident->has_overflowed ? RESIDENT_NOT_KEPT
                                                                   : RESIDENT_NO_SUCH_BLOCK;
    if (found) {
        uint8_t *bytes = memcpy(block->bytes, found->bytes, found->size);
        memset(bytes + found->size, 0, CODEC_ITEM_MAX_BYTES);
        *block = *found;
        block->bytes = bytes;
    }
    pthread_mutex_unlock(&resident->lock);
    return answer;
}

void resident_free(struct resident *resident)
{
    if (!resident)
        return;
    drop_all(resident);
    pthread_mutex_destroy(&resident->lock);
    free(resident);
}
