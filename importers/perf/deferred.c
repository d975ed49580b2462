#include "importers/perf/deferred.h"

#include "model/stacks.h"

void deferred_chains_add(struct deferred_chains *chains, struct reader body)
{
    const uint64_t cookie = TAKE(&body, uint64_t);
    const uint64_t length = TAKE(&body, uint64_t);
    const size_t count = (size_t)MIN(length, STACK_MAX_DEPTH / 2);
    const uint8_t *addresses = skip(&body, count * sizeof(uint64_t));
    if (body.overrun || chains->words.count > UINT32_MAX / 2)
        return;
    const uint64_t hash = map_hash(addresses, count * sizeof(uint64_t));
    uint32_t number = map_get(&chains->by_hash, (uint32_t)count, hash);
    if (!number) {
        VEC_PUSH(&chains->words, count);
        number = (uint32_t)chains->words.count;
        VEC_RESERVE(&chains->words, number + count);
        memcpy(chains->words.items + number, addresses, count * sizeof(uint64_t));
        chains->words.count += count;
        map_put(&chains->by_hash, (uint32_t)count, hash, number);
    }
    map_put(&chains->by_cookie, 0, cookie, number);
}

const uint64_t *deferred_chains_find(const struct deferred_chains *chains, uint64_t cookie,
                                     size_t *count)
{
    const uint32_t number = map_get(&chains->by_cookie, 0, cookie);
    *count = number ? (size_t)chains->words.items[number - 1] : 0;
    return number ? chains->words.items + number : NULL;
}

void deferred_chains_free(struct deferred_chains *chains)
{
    VEC_FREE(&chains->words);
    map_free(&chains->by_cookie);
    map_free(&chains->by_hash);
}
