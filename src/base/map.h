/* A hash map from a 64-bit key within a 32-bit scope to a non-zero id. A zeroed map is empty. */
#ifndef WW_BASE_MAP_H
#define WW_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

struct map {
    struct map_slot *slots;
    size_t count, capacity;
};

/* 0 when absent. */
uint32_t map_get(const struct map *map, uint32_t scope, uint64_t key);
/* Adds or replaces. */
void map_put(struct map *map, uint32_t scope, uint64_t key, uint32_t id);
void map_remove(struct map *map, uint32_t scope, uint64_t key);
void map_free(struct map *map);

uint64_t map_hash(const void *bytes, size_t length);

#endif
