#include "db/recent.h"

#include <string.h>

#include "base/map.h"

/* About 12 MB when full. */
#define SETS 512
#define WAYS 16

struct entry {
    struct block block;
    struct block earliest; /* of the places that are known to lead to it */
};

struct recent {
    struct set {
        size_t oldest;
        struct entry entries[WAYS];
        uint8_t bytes[WAYS][BLOCK_MAX_BYTES + CODEC_ITEM_MAX_BYTES];
    } sets[SETS];
};

static size_t set_of(const struct block *block)
{
    return map_scramble(map_scramble((uint64_t)block_key(block))) % SETS;
}

bool recent_find(const struct recent *recent, struct block *block)
{
    if (!recent)
        return false;
    const struct entry *entries = recent->sets[set_of(block)].entries;
    for (const struct entry *entry = entries; entry < entries + WAYS; entry++) {
        if (!entry->block.count || block_key(&entry->block) != block_key(block) ||
            block_order(block, &entry->earliest) < 0 || block_order(block, &entry->block) >= 0)
            continue;
        uint8_t *bytes =
            memcpy(block->bytes, entry->block.bytes, entry->block.size + CODEC_ITEM_MAX_BYTES);
        *block = entry->block;
        block->bytes = bytes;
        return true;
    }
    return false;
}

void recent_keep(struct recent **recent, const struct block *asked, const struct block *found)
{
    *recent = *recent ? *recent : mem_alloc(1, sizeof **recent);
    struct set *set = &(*recent)->sets[set_of(found)];
    const size_t way = set->oldest++ % WAYS;
    const struct block start = {.end = found->start, .sequence = INT64_MAX};
    set->entries[way] = (struct entry){*found, block_order(asked, &start) < 0 ? *asked : start};
    set->entries[way].block.bytes =
        memcpy(set->bytes[way], found->bytes, found->size + CODEC_ITEM_MAX_BYTES);
}
