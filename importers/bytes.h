/* Reading untrusted bytes in the machine's order. Past the end come zeros, and `overrun`. */
#ifndef WW_IMPORTERS_BYTES_H
#define WW_IMPORTERS_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct reader {
    const uint8_t *at, *end;
    bool overrun;
};

/* Returns where it was. */
__attribute__((always_inline)) static inline const uint8_t *skip(struct reader *reader,
                                                                 uint64_t size)
{
    const uint8_t *start = reader->at;
    reader->overrun |= size > (uint64_t)(reader->end - start);
    reader->at = reader->overrun ? reader->end : start + size;
    return start;
}

#define TAKE(reader, type)                                                                         \
    __extension__({                                                                                \
        type taken = 0;                                                                            \
        const uint8_t *from = skip(reader, sizeof taken);                                          \
        if (!(reader)->overrun)                                                                    \
            memcpy(&taken, from, sizeof taken);                                                    \
        taken;                                                                                     \
    })

/* "" if it has no end. */
static inline const char *take_string(struct reader *reader)
{
    const char *start = (const char *)skip(
        reader, strnlen((const char *)reader->at, (size_t)(reader->end - reader->at)) + 1);
    return reader->overrun ? "" : start;
}

#endif
