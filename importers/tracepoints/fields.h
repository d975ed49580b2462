/* The fields of one tracepoint record, whether it came as bytes or as a line of text. A decoder
 * asks for a field by its index in the tracepoint's row, and so serves both. */
#ifndef WW_IMPORTERS_TRACEPOINTS_FIELDS_H
#define WW_IMPORTERS_TRACEPOINTS_FIELDS_H

#include <string.h>

#include "importers/kernel.h"

#define FIELDS_MAX 20

struct tep_handle;

enum verdict {
    VERDICT_EVENT,
    VERDICT_IGNORED, /* a sound event that whywait has no use for */
    VERDICT_STACK,   /* frames follow, for the CPU's last event */
    VERDICT_UNREADABLE,
};

struct field_name {
    const char *name; /* in the tracepoint's format, and in text that shows raw fields */
    const char *key;  /* what the kernel prints before "=", if that is not the name */
};

/* Where a field lies in a binary record. */
struct field_place {
    uint16_t offset, size; /* both 0 if this kernel lacks it */
    bool elsewhere;        /* it holds the place of a string */
};

/* A value that text shows by name. A list of them ends with a NULL name. */
struct field_symbol {
    const char *name;
    int64_t value;
};

struct fields {
    struct names *names;
    /* Of a binary record, which is long enough for all of its places. `bytes` is NULL for text. */
    const uint8_t *bytes;
    size_t size;
    const struct field_place *places;
    bool swapped;
    struct scheduler_memo *memo;
    /* Of text, which is terminated at `end`. */
    const char *at, *end;
    const struct field_name *field_names;
    struct payload_parser *parser;
};

static inline enum verdict event_if(bool readable)
{
    return readable ? VERDICT_EVENT : VERDICT_UNREADABLE;
}

static inline int64_t fields_number_at(const struct fields *fields, size_t offset, size_t size)
{
    uint64_t wide = 0;
    uint32_t word = 0;
    uint16_t half = 0;
    switch (size) {
    case sizeof wide:
        memcpy(&wide, fields->bytes + offset, sizeof wide);
        return (int64_t)(fields->swapped ? __builtin_bswap64(wide) : wide);
    case sizeof word:
        memcpy(&word, fields->bytes + offset, sizeof word);
        return (int32_t)(fields->swapped ? __builtin_bswap32(word) : word);
    case sizeof half:
        memcpy(&half, fields->bytes + offset, sizeof half);
        return (int16_t)(fields->swapped ? __builtin_bswap16(half) : half);
    default:
        return size == 1 ? fields->bytes[offset] : 0;
    }
}

int64_t fields_number_in_text(const struct fields *fields, size_t field);

/* Decimal in text, or hex after "0x". A binary field is taken as signed, so cast an unsigned one to
 * its width. 0 if the field is absent. */
static inline int64_t fields_number(const struct fields *fields, size_t field)
{
    if (!fields->bytes)
        return fields_number_in_text(fields, field);
    return fields_number_at(fields, fields->places[field].offset, fields->places[field].size);
}

bool fields_has(const struct fields *fields, size_t field);
/* Unsigned, and hex in text with or without "0x": a pointer or a set of flags. */
uint64_t fields_hex(const struct fields *fields, size_t field);
/* A number that text may show by name. Names that are joined by "|" are or-ed together, and one
 * that is not in `symbols` counts as 0. */
int64_t fields_symbolic(const struct fields *fields, size_t field,
                        const struct field_symbol *symbols);
/* The bytes of a string or an array, unterminated. In text, the value up to the next blank. */
const char *fields_bytes(const struct fields *fields, size_t field, size_t *length);
/* The same, interned. */
name_id fields_name(const struct fields *fields, size_t field);
/* Copies an array of bytes, and returns its length; 0 if it is absent, or longer than `room`. */
size_t fields_array(const struct fields *fields, size_t field, uint8_t *bytes, size_t room);
/* Whether a binary record has `text` once it is printed by its format, which is slow. A record
 * that has no format, as Perfetto's, holds its strings itself. */
bool fields_print_has(const struct fields *fields, struct tep_handle *formats, const char *text);

#endif
