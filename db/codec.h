/* The bytes of a block. db/README.md describes them. */
#ifndef WW_DB_CODEC_H
#define WW_DB_CODEC_H

#include <stddef.h>

#include "base/mem.h"
#include "model/slice.h"

/* The most that one item takes. Bytes to be unpacked must be followed by as many readable ones. */
#define CODEC_ITEM_MAX_BYTES 176
#define CODEC_REPEATED_IDS 8
/* What is written. Each block says which codec packed it, and every earlier one is still read. */
#define CODEC_VERSION 2

/* What a block's next slice is compared with. Begin with zeros, and `end` at its first start. */
struct packer {
    nanos end;
    struct repeated {
        int64_t number;
        uint32_t ids[CODEC_REPEATED_IDS];
    } last[SLICE_STATES];
};

/* Consecutive slices, added up. writer.c has an example. */
struct bucket {
    nanos start, end;
    struct state_times times;
};

/* These return the end of what they wrote. */
uint8_t *codec_pack(struct packer *packer, const struct slice *slice, uint8_t *at);
uint8_t *codec_pack_bucket(nanos last_end, const struct bucket *bucket, uint8_t *at);

/* These trust nothing, and return false for bytes that cannot have been packed. Each id of
 * `highest`, its state and its unsigned number are then the highest that any of the slices has. */
bool codec_unpack(uint32_t codec, const uint8_t *bytes, size_t length, nanos start,
                  struct slice *restrict slices, size_t count, struct slice *restrict highest);
bool codec_unpack_buckets(const uint8_t *bytes, size_t length, nanos start, struct bucket *buckets,
                          size_t count);

#endif
