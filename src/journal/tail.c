#include "journal/tail.h"

#include "base/invariant.h"

void tail_add(struct journal_tail *tail, nanos start, const struct events *events)
{
    if (!tail->packer)
        tail->packer = part_packer_new(PART_LEVEL_QUICK);
    tail->encoded.count = tail->packed.count = 0;
    events_encode(events->items, events->count, &tail->encoded);
    const size_t size = part_pack(tail->packer, &tail->encoded, &tail->packed);
    /* A buffer that grows would keep spare room, and there are thousands of these. */
    char *copy = memcpy(mem_check(malloc(size)), tail->packed.items, size);
    VEC_PUSH(&tail->rounds, (struct tail_round){start, events->count, {copy, size, size}});
    tail->bytes += size;
}

void tail_drop_oldest(struct journal_tail *tail)
{
    struct tail_round *oldest = tail->rounds.items;
    tail->bytes -= oldest->packed.count;
    VEC_FREE(&oldest->packed);
    memmove(oldest, oldest + 1, --tail->rounds.count * sizeof *oldest);
}

size_t tail_read(struct journal_tail *tail, size_t index, struct id_limits limits,
                 struct events *out)
{
    const struct tail_round *round = &tail->rounds.items[index];
    struct part_cursor cursor = part_unpack(&tail->unpacker, &round->packed);
    out->count = 0;
    while (part_has_more(&cursor))
        events_decode(&cursor, limits, out);
    INVARIANT(!cursor.failed);
    return round->events - out->count;
}

void tail_free(struct journal_tail *tail)
{
    VEC_EACH (round, &tail->rounds)
        VEC_FREE(&round->packed);
    VEC_FREE(&tail->rounds);
    ZSTD_freeCCtx(tail->packer);
    part_unpacker_free(&tail->unpacker);
    VEC_FREE(&tail->encoded);
    VEC_FREE(&tail->packed);
    *tail = (struct journal_tail){0};
}
