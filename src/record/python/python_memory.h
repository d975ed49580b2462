/* Reads an interpreter's memory from outside its process, which goes on running. Anything that is
 * read may be stale, half written or no object at all. */
#ifndef WW_RECORD_PYTHON_MEMORY_H
#define WW_RECORD_PYTHON_MEMORY_H

#include <string.h>
#include <sys/uio.h>

#include "base/buffer.h"
#include "record/python/python_layout.h"

struct python_memory {
    int32_t pid;
    struct python_layout layout;
    bool has_musl; /* as its C library */
};

struct python_words {
    uint64_t *items;
    size_t count, capacity;
};

static inline uint64_t python_word_at(const uint8_t *bytes, size_t offset)
{
    uint64_t word = 0;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

/* From 3.14 on, a frame keeps a flag in the low bits of each reference, or a number in its place.
 */
static inline uint64_t python_untag(uint64_t reference)
{
    enum {
        TAG_BITS = 3,
        TAG_OF_NUMBER = 3
    };
    return (reference & TAG_BITS) == TAG_OF_NUMBER ? 0 : reference & ~(uint64_t)TAG_BITS;
}

/* Whether the copy of an object's head has exactly that type. */
static inline bool python_head_is(const struct python_memory *memory, const uint8_t *head,
                                  enum python_symbol type)
{
    return python_word_at(head, PYTHON_OBJECT_TYPE) == memory->layout.addresses[type];
}

/* False, with errno set, if the memory cannot be read. */
bool python_read(const struct python_memory *memory, uint64_t address, void *bytes, size_t size);
/* For an object of unknown size, up to a page. What lies beyond the mapped memory is zeroed. */
bool python_read_some(const struct python_memory *memory, uint64_t address, void *bytes,
                      size_t size);
/* Puts the parts one after another in `bytes`. One that cannot be read is zeroed. */
void python_read_parts(const struct python_memory *memory, const struct iovec *parts, size_t count,
                       void *bytes);
/* 0 if it cannot be read. */
uint64_t python_read_word(const struct python_memory *memory, uint64_t address);
/* Appends that many words. */
bool python_read_words(const struct python_memory *memory, uint64_t address, size_t count,
                       struct python_words *words);
/* Appends a string as UTF-8. False if it is none, or is empty or very long. */
bool python_read_text(const struct python_memory *memory, uint64_t address, struct buffer *text);
/* Appends the contents of a bytes object, up to a megabyte. */
bool python_read_bytes(const struct python_memory *memory, uint64_t address, struct buffer *bytes);

#endif
