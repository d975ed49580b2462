/* An event is its kind, a mask of the 32-bit words that differ from the last event of that kind,
 * and each such difference as a varint. */
#include "ingest/packing.h"

#include <string.h>

#define WORDS (sizeof(struct event) / sizeof(uint32_t))
#define PACKED_MAX_BYTES (3 + 5 * WORDS)
_Static_assert(WORDS == 16, "the mask has sixteen bits");

void events_pack(const struct events *events, struct buffer *out)
{
    uint32_t last[EVENT_KIND_COUNT][WORDS] = {0};
    VEC_RESERVE(out, events->count * PACKED_MAX_BYTES + 1);
    uint8_t *at = (uint8_t *)out->items;
    VEC_EACH (event, events) {
        uint32_t words[WORDS];
        uint32_t *known = last[event->kind];
        uint32_t mask = 0;
        memcpy(words, event, sizeof words);
        for (size_t i = 0; i < WORDS; i++)
            mask |= (uint32_t)(words[i] != known[i]) << i;
        *at++ = event->kind;
        *at++ = (uint8_t)mask;
        *at++ = (uint8_t)(mask >> 8);
        for (; mask; mask &= mask - 1) {
            const uint32_t step = words[__builtin_ctz(mask)] - known[__builtin_ctz(mask)];
            uint32_t folded = step << 1 ^ (0 - (step >> 31));
            for (; folded >= 0x80; folded >>= 7)
                *at++ = (uint8_t)(folded | 0x80);
            *at++ = (uint8_t)folded;
        }
        memcpy(known, words, sizeof words);
    }
    out->count = (size_t)(at - (uint8_t *)out->items);
}

void events_unpack(const struct buffer *bytes, struct events *out)
{
    uint32_t last[EVENT_KIND_COUNT][WORDS] = {0};
    const uint8_t *end = (const uint8_t *)bytes->items + bytes->count;
    out->count = 0;
    for (const uint8_t *at = (const uint8_t *)bytes->items; at < end;) {
        uint32_t *known = last[at[0]];
        uint32_t mask = at[1] | (uint32_t)at[2] << 8;
        for (at += 3; mask; mask &= mask - 1) {
            uint32_t folded = *at & 0x7fU;
            for (unsigned shift = 7; *at++ & 0x80; shift += 7)
                folded |= (*at & 0x7fU) << shift;
            known[__builtin_ctz(mask)] += folded >> 1 ^ (0 - (folded & 1));
        }
        VEC_RESERVE(out, out->count + 1);
        memcpy(&out->items[out->count++], known, sizeof *out->items);
    }
}
