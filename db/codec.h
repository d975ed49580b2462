/* The bytes of a block. docs/store.md describes them. */
#ifndef WW_DB_CODEC_H
#define WW_DB_CODEC_H

#include "db/cursor.h"

#define CODEC_SLICE_MAX_BYTES 96
#define CODEC_TOTALS_MAX_BYTES (10 * (SLICE_STATES + 1))

/* These return the bytes written. */
size_t codec_pack(const struct slice *slices, size_t count, uint8_t *bytes);
size_t codec_pack_totals(const struct slice *slices, size_t count, uint8_t *bytes);

/* These trust nothing, and return false for bytes that codec_pack cannot have written. */
bool codec_unpack(const uint8_t *bytes, size_t length, nanos start, struct slice *slices,
                  size_t count);
bool codec_unpack_totals(const uint8_t *bytes, size_t length, struct mix *totals);

#endif
