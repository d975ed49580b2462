/* A hash map from a 64-bit key within a 32-bit scope to a non-zero id. A zeroed map is empty. */
#ifndef WW_BASE_MAP_H
#define WW_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

#include "base/mem.h"

struct map {
    struct map_slot {
        uint64_t key;
        uint32_t scope;
        uint32_t id;
    } * slots;
    size_t count, capacity;
};

static inline uint64_t map_scramble(uint64_t value)
{
    value *= UINT64_C(0x9e3779b97f4a7c15);
    return value ^ (value >> 32);
}

/* The key's slot, or the empty one that it would take. */
static inline struct map_slot *map_find(const struct map *map, uint32_t scope, uint64_t key)
{
    for (size_t at = map_scramble(map_scramble(key) + scope);; at++) {
        struct map_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->id || (slot->key == key && slot->scope == scope))
            return slot;
    }
}

/* 0 when absent. Inline, because an import asks several times for each event. */
static inline uint32_t map_get(const struct map *map, uint32_t scope, uint64_t key)
{
    return map->count ? map_find(map, scope, key)->id : 0;
}

/* Makes room for so many more keys at once, which is quicker than growing step by step. */
void map_reserve(struct map *map, size_t more);
/* Adds or replaces. */
void map_put(struct map *map, uint32_t scope, uint64_t key, uint32_t id);
void map_remove(struct map *map, uint32_t scope, uint64_t key);
void map_free(struct map *map);

/* For a map that leads to 1 + a place in a VEC. Gives the key's item, which is pushed as the last
 * argument if the key is new. It is valid until the VEC grows. */
#define MAP_ITEM(map, scope, key, vec, ...)                                                        \
    __extension__({                                                                                \
        uint32_t item_number = map_get(map, scope, key);                                           \
        if (!item_number) {                                                                        \
            VEC_PUSH(vec, __VA_ARGS__);                                                            \
            item_number = (uint32_t)(vec)->count;                                                  \
            map_put(map, scope, key, item_number);                                                 \
        }                                                                                          \
        &(vec)->items[item_number - 1];                                                            \
    })

uint64_t map_hash(const void *bytes, size_t length);

#endif
