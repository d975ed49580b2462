#include "journal/part.h"

#include "journal/format.h"

void part_put_number(struct buffer *part, uint64_t number)
{
    uint8_t bytes[VARINT_MAX_BYTES];
    buffer_add(part, bytes, (size_t)(varint_put(bytes, number) - bytes));
}

void part_put_bytes(struct buffer *part, const void *bytes, size_t size)
{
    part_put_number(part, size);
    if (size)
        buffer_add(part, bytes, size);
}

void part_put_text(struct buffer *part, const char *text)
{
    part_put_bytes(part, text, strlen(text) + 1);
}

uint64_t part_get_up_to(struct part_cursor *cursor, uint64_t most)
{
    const uint64_t number = part_get_number(cursor);
    cursor->failed |= number > most;
    return cursor->failed ? 0 : number;
}

struct part_cursor part_get_bytes(struct part_cursor *cursor)
{
    const uint64_t size = part_get_number(cursor);
    if (cursor->failed || size > (uint64_t)(cursor->end - cursor->at)) {
        cursor->failed = true;
        return (struct part_cursor){cursor->end, cursor->end, .failed = true};
    }
    cursor->at += size;
    return (struct part_cursor){cursor->at - size, cursor->at, .failed = false};
}

const char *part_get_text(struct part_cursor *cursor)
{
    const struct part_cursor text = part_get_bytes(cursor);
    const bool is_terminated = text.at < text.end && text.end[-1] == '\0';
    cursor->failed |= !is_terminated;
    return is_terminated ? (const char *)text.at : "";
}

ZSTD_CCtx *part_packer_new(int level)
{
    ZSTD_CCtx *packer = mem_check(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(packer, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, 1);
    return packer;
}

size_t part_pack(ZSTD_CCtx *packer, const struct buffer *part, struct buffer *out)
{
    const size_t room = ZSTD_compressBound(part->count);
    VEC_RESERVE(out, out->count + room);
    const size_t size =
        ZSTD_compress2(packer, out->items + out->count, room, part->items, part->count);
    /* With that much room, it fails only for lack of memory. */
    mem_check(ZSTD_isError(size) ? NULL : out->items);
    out->count += size;
    return size;
}

struct part_cursor part_unpack(struct part_unpacker *unpacker, const struct buffer *packed)
{
    const struct part_cursor damaged = {.failed = true};
    const unsigned long long size = ZSTD_getFrameContentSize(packed->items, packed->count);
    if (size > JOURNAL_PART_BYTES_MAX)
        return damaged;
    if (!unpacker->context)
        unpacker->context = mem_check(ZSTD_createDCtx());
    VEC_RESERVE(&unpacker->bytes, size + VARINT_MAX_BYTES);
    uint8_t *bytes = (uint8_t *)unpacker->bytes.items;
    if (ZSTD_decompressDCtx(unpacker->context, bytes, size, packed->items, packed->count) != size)
        return damaged;
    memset(bytes + size, 0, VARINT_MAX_BYTES);
    return (struct part_cursor){bytes, bytes + size, .failed = false};
}

void part_unpacker_free(struct part_unpacker *unpacker)
{
    ZSTD_freeDCtx(unpacker->context);
    unpacker->context = NULL;
    VEC_FREE(&unpacker->bytes);
}
