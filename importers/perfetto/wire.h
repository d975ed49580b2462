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
    pb_istream_t stream; /* its `state` is the next byte */
    bool damaged;
};

struct wire_field {
    uint32_t number;
    uint64_t value;          /* of a varint; otherwise 0 */
    struct wire_bytes bytes; /* of a string, a message or a packed array; otherwise `at` is NULL */
};

/* Gives nanopb the next bytes. Its own reader of buffers calls memcpy for each byte of a number,
 * which takes longer than all the decoding. */
bool wire_supply(pb_istream_t *stream, pb_byte_t *bytes, size_t count);

static inline struct wire_message wire_open(struct wire_bytes bytes)
{
    return (struct wire_message){
        .stream = {.callback = wire_supply, .state = (void *)bytes.at, .bytes_left = bytes.size}};
}

static inline struct wire_bytes wire_rest(const struct wire_message *message)
{
    return (struct wire_bytes){message->stream.state, message->stream.bytes_left};
}

static inline bool wire_read_value(struct wire_message *message, pb_wire_type_t type,
                                   struct wire_field *field)
{
    pb_istream_t *stream = &message->stream;
    uint64_t size = 0;
    if (type == PB_WT_VARINT)
        return pb_decode_varint(stream, &field->value);
    if (type != PB_WT_STRING)
        return pb_skip_field(stream, type);
    if (!pb_decode_varint(stream, &size))
        return false;
    field->bytes = (struct wire_bytes){stream->state, MIN(stream->bytes_left, size)};
    stream->state = (void *)(field->bytes.at + field->bytes.size);
    stream->bytes_left -= field->bytes.size;
    return field->bytes.size == size;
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
