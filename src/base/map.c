#include "base/map.h"

#include <assert.h>
#include <string.h>

#include "base/mem.h"

struct map_slot {
    uint64_t key;
    uint32_t scope;
    uint32_t id;
};

static uint64_t scramble(uint64_t value)
{
    value *= UINT64_C(0x9e3779b97f4a7c15);
    return value ^ (value >> 32);
}

uint64_t map_hash(const void *bytes, size_t length)
{
    const uint8_t *at = bytes;
    uint64_t hash = length;
    for (; length >= sizeof hash; at += sizeof hash, length -= sizeof hash) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        hash = scramble(scramble(hash) ^ word);
    }
    uint64_t tail = 0;
    while (length--)
        tail = tail << 8 | at[length];
    return scramble(scramble(hash) ^ tail);
}

static struct map_slot *find(const struct map *map, uint32_t scope, uint64_t key)
{
    for (size_t at = scramble(scramble(key) + scope);; at++) {
        struct map_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->id || (slot->key == key && slot->scope == scope))
            return slot;
    }
}

static void grow(struct map *map)
{
    const struct map old = *map;
    map->capacity = GREATER(old.capacity * 2, 16);
    map->slots = mem_alloc(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].id)
            *find(map, old.slots[i].scope, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

uint32_t map_get(const struct map *map, uint32_t scope, uint64_t key)
{
    return map->count ? find(map, scope, key)->id : 0;
}

void map_put(struct map *map, uint32_t scope, uint64_t key, uint32_t id)
{
    assert(id != 0);
    if (map->count * 4 >= map->capacity * 3)
        grow(map);
    struct map_slot *slot = find(map, scope, key);
    map->count += slot->id == 0;
    *slot = (struct map_slot){key, scope, id};
}

void map_remove(struct map *map, uint32_t scope, uint64_t key)
{
    if (!map_get(map, scope, key))
        return;
    size_t at = (size_t)(find(map, scope, key) - map->slots);
    map->slots[at].id = 0;
    map->count--;
    /* Those after it may have been placed by stepping over it. */
    while (map->slots[at = (at + 1) & (map->capacity - 1)].id) {
        const struct map_slot moved = map->slots[at];
        map->slots[at].id = 0;
        *find(map, moved.scope, moved.key) = moved;
    }
}

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}
