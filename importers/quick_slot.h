/* For the memos in which readers keep what some bytes meant the last time. */
#ifndef WW_IMPORTERS_QUICK_SLOT_H
#define WW_IMPORTERS_QUICK_SLOT_H

#include <string.h>

#include "base/map.h"

/* Weak and quick: a collision costs only one parse. Only the top bits of a product depend on all
 * the bits of its factor. */
static inline size_t quick_slot(const void *bytes, size_t length, size_t slots)
{
    const char *text = bytes;
    uint64_t hash = 0;
    uint64_t word = 0;
    for (size_t at = 0; at + sizeof word < length; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        hash = (hash << 11 | hash >> 53) + word;
    }
    if (length >= sizeof word)
        memcpy(&word, text + length - sizeof word, sizeof word);
    return (size_t)((map_scramble(map_scramble(hash) + word) >> 32) * slots >> 32);
}

#endif
