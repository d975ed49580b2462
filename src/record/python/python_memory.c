#include "record/python/python_memory.h"

#include <errno.h>
#include <limits.h>

#define PAGE_BYTES 4096
#define TEXT_LENGTH_MAX 1024
/* Most names come whole with the first read of their head. */
#define TEXT_FIRST_BYTES 160
#define BYTES_MAX (1 << 20)

bool python_read(const struct python_memory *memory, uint64_t address, void *bytes, size_t size)
{
    errno = EFAULT;
    return address &&
           process_vm_readv(memory->pid, &(struct iovec){bytes, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

bool python_read_some(const struct python_memory *memory, uint64_t address, void *bytes,
                      size_t size)
{
    const size_t in_page = MIN(size, PAGE_BYTES - address % PAGE_BYTES);
    const struct iovec parts[] = {{(void *)address, in_page},
                                  {(void *)(address + in_page), size - in_page}};
    const ssize_t got = address ? process_vm_readv(memory->pid, &(struct iovec){bytes, size}, 1,
                                                   parts, 1 + (in_page < size), 0)
                                : 0;
    memset((uint8_t *)bytes + MAX(got, 0), 0, size - (size_t)MAX(got, 0));
    return got > 0;
}

void python_read_parts(const struct python_memory *memory, const struct iovec *parts, size_t count,
                       void *bytes)
{
    uint8_t *to = bytes;
    for (size_t done = 0; done < count;) {
        const size_t end = MIN(count, done + IOV_MAX);
        size_t size = 0;
        for (size_t i = done; i < end; i++)
            size += parts[i].iov_len;
        const ssize_t result = process_vm_readv(memory->pid, &(struct iovec){to, size}, 1,
                                                parts + done, end - done, 0);
        size_t got = (size_t)MAX(result, 0);
        for (; done < end && got >= parts[done].iov_len; done++) {
            got -= parts[done].iov_len;
            to += parts[done].iov_len;
        }
        /* The call stops at the first part that it cannot read. */
        if (done < end) {
            memset(to, 0, parts[done].iov_len);
            to += parts[done++].iov_len;
        }
    }
}

uint64_t python_read_word(const struct python_memory *memory, uint64_t address)
{
    uint64_t word = 0;
    return python_read(memory, address, &word, sizeof word) ? word : 0;
}

bool python_read_words(const struct python_memory *memory, uint64_t address, size_t count,
                       struct python_words *words)
{
    VEC_RESERVE(words, words->count + count + 1);
    if (count &&
        !python_read(memory, address, words->items + words->count, count * sizeof(uint64_t)))
        return false;
    words->count += count;
    return true;
}

static void append_utf8(struct buffer *text, uint32_t character)
{
    static const uint8_t FIRST_BYTES[] = {0, 0xc0, 0xe0, 0xf0};
    char bytes[COUNT_OF(FIRST_BYTES)];
    size_t count = 0;
    int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    bytes[count++] = (char)(FIRST_BYTES[more] | character >> 6 * more);
    while (more--)
        bytes[count++] = (char)(0x80 | (character >> 6 * more & 0x3f));
    buffer_add(text, bytes, count);
}

/* A string's characters follow its head, and have one, two or four bytes each. */
bool python_read_text(const struct python_memory *memory, uint64_t address, struct buffer *text)
{
    uint8_t object[TEXT_FIRST_BYTES + TEXT_LENGTH_MAX * sizeof(uint32_t)];
    if (!python_read_some(memory, address, object, TEXT_FIRST_BYTES))
        return false;
    const uint64_t length = python_word_at(object, PYTHON_OBJECT_LENGTH);
    const size_t width = object[PYTHON_TEXT_STATE] >> 2 & 7;
    const bool is_compact = object[PYTHON_TEXT_STATE] >> 5 & 1;
    const bool is_ascii = object[PYTHON_TEXT_STATE] >> 6 & 1;
    const bool is_text = python_head_is(memory, object, PYTHON_TEXT_TYPE) && is_compact;
    const bool fits = length && length <= TEXT_LENGTH_MAX;
    const bool has_valid_width = width && width <= sizeof(uint32_t);
    if (!is_text || !fits || !has_valid_width)
        return false;
    const struct python_offsets *offsets = &memory->layout.offsets;
    const size_t first = is_ascii ? offsets->ascii_data : offsets->text_data;
    const size_t size = first + length * width;
    if (size > TEXT_FIRST_BYTES && !python_read(memory, address, object, size))
        return false;
    if (is_ascii) {
        buffer_add(text, object + first, length);
        return true;
    }
    for (size_t i = 0; i < length; i++) {
        uint32_t character = 0;
        memcpy(&character, object + first + i * width, width);
        append_utf8(text, character);
    }
    return true;
}

bool python_read_bytes(const struct python_memory *memory, uint64_t address, struct buffer *bytes)
{
    uint8_t head[PYTHON_BYTES_DATA];
    if (!python_read(memory, address, head, sizeof head) ||
        !python_head_is(memory, head, PYTHON_BYTES_TYPE))
        return false;
    const size_t size = MIN(python_word_at(head, PYTHON_OBJECT_LENGTH), BYTES_MAX);
    VEC_RESERVE(bytes, bytes->count + size + 1);
    if (!python_read(memory, address + PYTHON_BYTES_DATA, bytes->items + bytes->count, size))
        return false;
    bytes->count += size;
    return true;
}
