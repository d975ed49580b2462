/* The fields of a protobuf message, one after another. nanopb decodes them. Its generated code is
 * not used, since Perfetto's schema has some thousand messages, of which a few dozen fields matter.
 */
#ifndef WW_IMPORTERS_PERFETTO_WIRE_H
#define WW_IMPORTERS_PERFETTO_WIRE_H

#include <pb_decode.h>

#include "base/nanos.h"
#include "model/names.h"

struct wire_bytes {
    const uint8_t *at;
    size_t size;
};

struct wire_message {
    pb_istream_t stream;
    const uint8_t *end;
    bool damaged;
};

struct wire_field {
    uint32_t number;
    uint64_t value;          /* of a varint; otherwise 0 */
    struct wire_bytes bytes; /* of a string, a message or a packed array; otherwise `at` is NULL */
};

static inline struct wire_message wire_open(struct wire_bytes bytes)
{
    return (struct wire_message){pb_istream_from_buffer(bytes.at, bytes.size),
                                 .end = bytes.at ? bytes.at + bytes.size : NULL};
}

static inline struct wire_bytes wire_rest(const struct wire_message *message)
{
    const size_t size = message->stream.bytes_left;
    return (struct wire_bytes){message->end ? message->end - size : NULL, size};
}

static inline bool wire_read_value(struct wire_message *message, pb_wire_type_t type,
                                   struct wire_field *field)
{
    uint32_t size = 0;
    if (type == PB_WT_VARINT)
        return pb_decode_varint(&message->stream, &field->value);
    if (type != PB_WT_STRING)
        return pb_skip_field(&message->stream, type);
    if (!pb_decode_varint32(&message->stream, &size))
        return false;
    field->bytes = wire_rest(message);
    field->bytes.size = MIN(field->bytes.size, size);
    return pb_read(&message->stream, NULL, size);
}

/* False at the end, and at damage. A field that runs past the end is damage, but its number and its
 * first bytes are still given. */
static inline bool wire_next(struct wire_message *message, struct wire_field *field)
{
    pb_wire_type_t type = PB_WT_VARINT;
    bool ended = false;
    *field = (struct wire_field){0};
    if (!message->stream.bytes_left || message->damaged)
        return false;
    message->damaged = !pb_decode_tag(&message->stream, &type, &field->number, &ended) ||
                       !field->number || !wire_read_value(message, type, field);
    return !message->damaged;
}

/* The next number of a packed array. False at its end, and at damage. */
static inline bool wire_next_packed(struct wire_message *array, uint64_t *value)
{
    return array->stream.bytes_left && pb_decode_varint(&array->stream, value);
}

/* The first field with that number; a blank one if there is none. */
static inline struct wire_field wire_find(struct wire_bytes bytes, uint32_t number)
{
    struct wire_message message = wire_open(bytes);
    struct wire_field field;
    while (wire_next(&message, &field))
        if (field.number == number)
            return field;
    return (struct wire_field){0};
}

static inline name_id wire_name(struct names *names, struct wire_bytes bytes)
{
    return bytes.size ? names_add(names, (const char *)bytes.at, bytes.size) : 0;
}

static inline bool wire_starts_with(struct wire_bytes bytes, const char *text)
{
    return bytes.size >= strlen(text) && memcmp(bytes.at, text, strlen(text)) == 0;
}

static inline bool wire_equals(struct wire_bytes bytes, const char *text)
{
    return bytes.size && *bytes.at == (uint8_t)*text && bytes.size == strlen(text) &&
           wire_starts_with(bytes, text);
}

/* It leaves room to add a clock's offset, and to double a time for merging. */
#define PERFETTO_TIME_MAX (NANOS_MAX / 2)

static inline nanos wire_time(uint64_t value)
{
    return (nanos)MIN(value, PERFETTO_TIME_MAX);
}

#endif
