/* One part of a frame: the numbers and texts in it, and how it is packed. A number is a varint. */
#ifndef WW_JOURNAL_PART_H
#define WW_JOURNAL_PART_H

#include <stdbool.h>
#include <zstd.h>

#include "base/buffer.h"
#include "base/varint.h"

/* The level for a recorder, whose time is taken from the recorded program. */
#define PART_LEVEL_QUICK 1

void part_put_number(struct buffer *part, uint64_t number);
/* Its length, and then its bytes. */
void part_put_bytes(struct buffer *part, const void *bytes, size_t size);
void part_put_text(struct buffer *part, const char *text);

/* A place in a part. A failure is sticky, so one check after several reads will do. */
struct part_cursor {
    const uint8_t *at, *end;
    bool failed;
};

static inline bool part_has_more(const struct part_cursor *cursor)
{
    return !cursor->failed && cursor->at < cursor->end;
}

/* A varint that begins inside the part may end beyond it, and part_unpack leaves room for that. */
static inline uint64_t part_get_number(struct part_cursor *cursor)
{
    if (cursor->at >= cursor->end) {
        cursor->failed = true;
        return 0;
    }
    const uint64_t number = varint_get_short(&cursor->at);
    cursor->failed |= cursor->at > cursor->end;
    return number;
}

/* Fails, and gives 0, if the number is more than `most`. */
uint64_t part_get_up_to(struct part_cursor *cursor, uint64_t most);
/* What part_put_bytes wrote, as a cursor of its own. It is empty after a failure. */
struct part_cursor part_get_bytes(struct part_cursor *cursor);
/* Points into the part; "" after a failure. */
const char *part_get_text(struct part_cursor *cursor);

/* Free the result with ZSTD_freeCCtx. */
ZSTD_CCtx *part_packer_new(int level);
/* Appends the packed part to `out`, and returns its size. */
size_t part_pack(ZSTD_CCtx *packer, const struct buffer *part, struct buffer *out);

/* A zeroed one is ready. */
struct part_unpacker {
    ZSTD_DCtx *context;
    struct buffer bytes;
};

/* The cursor has failed if the part is damaged. It is valid until the next part is unpacked. */
struct part_cursor part_unpack(struct part_unpacker *unpacker, const struct buffer *packed);
void part_unpacker_free(struct part_unpacker *unpacker);

#endif
