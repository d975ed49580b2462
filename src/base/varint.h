/* Numbers as LEB128. Inline, because reading and writing blocks is little else. A reader may look
 * at four bytes where there is only one, so the bytes must be followed by readable ones. */
#ifndef WW_BASE_VARINT_H
#define WW_BASE_VARINT_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define VARINT_MAX_BYTES 10

static inline uint8_t *varint_put(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
    return at + 1;
}

static inline uint64_t varint_get_long(const uint8_t **at)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

/* Lengths vary at random, so up to four bytes are read with no branch. */
static inline uint64_t varint_get(const uint8_t **at)
{
    uint32_t word = 0;
    memcpy(&word, *at, sizeof word);
    word = le32toh(word);
    const uint32_t ends = ~word & 0x80808080;
    if (!ends)
        return varint_get_long(at);
    *at += (unsigned)__builtin_ctz(ends) / 8 + 1;
    word &= ends ^ (ends - 1);
    return (word & 0x7f) | (word >> 1 & 0x3f80) | (word >> 2 & 0x1fc000) | (word >> 3 & 0xfe00000);
}

/* For numbers that mostly take one byte. The processor can then guess where the next begins. */
static inline uint64_t varint_get_short(const uint8_t **at)
{
    return **at < 0x80 ? *(*at)++ : varint_get(at);
}

/* Numbers near 0, of either sign, become small: 0, -1, 1, -2 are 0, 1, 2, 3. */
static inline uint64_t varint_fold(int64_t value)
{
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static inline int64_t varint_unfold(uint64_t folded)
{
    return (int64_t)(folded >> 1 ^ -(folded & 1));
}

#endif
