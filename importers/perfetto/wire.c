#include "importers/perfetto/wire.h"

bool wire_supply(pb_istream_t *stream, pb_byte_t *bytes, size_t count)
{
    const uint8_t *at = stream->state;
    stream->state = (void *)(at + count);
    if (count == 1)
        *bytes = *at;
    else
        memcpy(bytes, at, count);
    return true;
}
