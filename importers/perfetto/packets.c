#include "importers/perfetto/packets.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/progress.h"
#include "importers/perfetto/numbers.h"

#define READ_BYTES ((size_t)1 << 20)
/* Perfetto gives a length four bytes, of seven bits each. */
#define PACKET_BYTES_MAX ((size_t)1 << 28)
/* A packet's tag and length. */
#define FRAMING_BYTES_MAX 16
#define PACKETS_EXAMINED 4
#define PACKETS_HELD_MAX 4096

enum packing {
    PACKING_NONE,
    PACKING_DEFLATE,
    PACKING_ZSTD,
};

struct packed {
    enum packing packing;
    struct wire_bytes bytes;
};

/* Bytes as they come, of which the first `used` have been dealt with. */
struct window {
    struct buffer bytes;
    size_t used;
    uint64_t offset; /* of the first */
};

struct reader {
    struct input *input;
    struct packet_sink sink;
    struct error *error;
    struct window outer;     /* on the input */
    struct window inner;     /* on what all its compressed packets hold */
    VEC(struct packet) held; /* not yet sent; they point into a window, so it must not move */
    z_stream zlib;
    ZSTD_DCtx *zstd;
};

static void note_field(struct packet *packet, const struct wire_field *field)
{
    switch (field->number) {
    case PACKET_BUNDLE:
        packet->bundle = field->bytes;
        break;
    case PACKET_PROCESS_TREE:
        packet->tree = field->bytes;
        break;
    case PACKET_CLOCK_SNAPSHOT:
        packet->clocks = field->bytes;
        break;
    case PACKET_INTERNED:
        packet->interned = field->bytes;
        break;
    case PACKET_FTRACE_STATS:
        packet->ftrace_stats = field->bytes;
        break;
    case PACKET_TRACE_STATS:
        packet->trace_stats = field->bytes;
        break;
    case PACKET_SYSTEM:
        packet->system = field->bytes;
        break;
    case PACKET_TIME:
        packet->time = wire_time(field->value);
        break;
    case PACKET_SEQUENCE:
        packet->sequence = (uint32_t)field->value;
        break;
    case PACKET_SEQUENCE_FLAGS:
        packet->forgets_interned = field->value & SEQUENCE_FORGETS_INTERNED;
        break;
    case PACKET_FOLLOWS_DROP:
        packet->follows_drop = field->value;
        break;
    case PACKET_MACHINE:
        packet->is_of_other_machine = field->value;
        break;
    default:
        break;
    }
}

/* False at damage. `packed` is set even if it is cut short, since its first packets are whole. */
static bool parse_packet(struct packet *packet, struct packed *packed)
{
    struct wire_message message = wire_open(packet->bytes);
    struct wire_field field;
    for (bool more = true; more;) {
        more = wire_next(&message, &field);
        if (field.number == PACKET_DEFLATED || field.number == PACKET_ZSTD)
            *packed = (struct packed){field.number == PACKET_ZSTD ? PACKING_ZSTD : PACKING_DEFLATE,
                                      field.bytes};
        else if (more)
            note_field(packet, &field);
    }
    return !message.damaged;
}

static bool has_control_byte(const struct buffer *head)
{
    for (size_t i = 0; i < head->count; i++)
        if ((uint8_t)head->items[i] < '\t')
            return true;
    return false;
}

/* The format has no magic. Text that begins with a blank line starts as a packet does, and so do
 * other programs' messages. So one of the first packets must hold what only Perfetto's hold. */
bool packets_recognise(const struct buffer *head)
{
    struct wire_message trace = wire_open((struct wire_bytes){(uint8_t *)head->items, head->count});
    struct wire_field field;
    for (int i = 0; i < PACKETS_EXAMINED; i++) {
        const bool is_whole = wire_next(&trace, &field);
        struct packet packet = {.bytes = field.bytes};
        struct packed packed = {0};
        if (field.number != TRACE_PACKET || !field.bytes.at ||
            (!parse_packet(&packet, &packed) && is_whole))
            return false;
        struct wire_message start = wire_open(field.bytes);
        wire_next(&start, &field);
        const bool has_bundle =
            packet.bundle.at || (field.number == PACKET_BUNDLE && field.bytes.at);
        if (has_bundle || packed.bytes.at || packet.sequence || packet.time || packet.tree.at ||
            packet.clocks.at || packet.system.at)
            return has_control_byte(head) || packed.bytes.at;
    }
    return false;
}

/* Returns where READ_BYTES more may go. */
static uint8_t *make_room(struct window *window)
{
    struct buffer *bytes = &window->bytes;
    VEC_RESERVE(bytes, bytes->count - window->used + READ_BYTES);
    bytes->count -= window->used;
    if (window->used)
        memmove(bytes->items, bytes->items + window->used, bytes->count);
    window->offset += window->used;
    window->used = 0;
    return (uint8_t *)bytes->items + bytes->count;
}

enum framing {
    FRAMING_WHOLE,
    FRAMING_PARTIAL, /* more bytes are needed; the packet has those that came so far */
    FRAMING_DAMAGED,
};

static enum framing next_packet(struct window *window, struct packet *packet)
{
    const uint8_t *first = (uint8_t *)window->bytes.items;
    const struct wire_bytes rest = {first + window->used, window->bytes.count - window->used};
    struct wire_message trace = wire_open(rest);
    struct wire_field field;
    const bool is_whole = wire_next(&trace, &field);
    *packet = (struct packet){.bytes = field.bytes, .offset = NOT_IN_PLACE};
    if (field.number != TRACE_PACKET || !field.bytes.at)
        return !is_whole && rest.size < FRAMING_BYTES_MAX ? FRAMING_PARTIAL : FRAMING_DAMAGED;
    if (!is_whole)
        return rest.size < PACKET_BYTES_MAX ? FRAMING_PARTIAL : FRAMING_DAMAGED;
    window->used = (size_t)(field.bytes.at + field.bytes.size - first);
    return FRAMING_WHOLE;
}

enum unpacking {
    UNPACKING_GOES_ON,
    UNPACKING_ENDED,
    UNPACKING_DAMAGED,
};

/* These two add to the inner window, and drop from `packed` what they have used. */
static enum unpacking inflate_some(struct reader *reader, struct wire_bytes *packed)
{
    z_stream *zlib = &reader->zlib;
    zlib->next_in = packed->at;
    zlib->avail_in = (uInt)packed->size;
    zlib->next_out = make_room(&reader->inner);
    zlib->avail_out = READ_BYTES;
    const int status = inflate(zlib, Z_NO_FLUSH);
    mem_check(status == Z_MEM_ERROR ? NULL : zlib);
    reader->inner.bytes.count += READ_BYTES - zlib->avail_out;
    *packed = (struct wire_bytes){zlib->next_in, zlib->avail_in};
    if (status == Z_STREAM_END)
        return UNPACKING_ENDED;
    return status == Z_OK ? UNPACKING_GOES_ON : UNPACKING_DAMAGED;
}

static enum unpacking unzstd_some(struct reader *reader, struct wire_bytes *packed)
{
    ZSTD_inBuffer in = {packed->at, packed->size, 0};
    ZSTD_outBuffer out = {make_room(&reader->inner), READ_BYTES, 0};
    const size_t wanted = ZSTD_decompressStream(reader->zstd, &out, &in);
    reader->inner.bytes.count += out.pos;
    *packed = (struct wire_bytes){packed->at + in.pos, packed->size - in.pos};
    if (!wanted && !packed->size)
        return UNPACKING_ENDED;
    return !ZSTD_isError(wanted) && (in.pos || out.pos) ? UNPACKING_GOES_ON : UNPACKING_DAMAGED;
}

/* Sends the packets that are held. Returns what came of that, or else `after`. */
static enum packets_outcome send_held(struct reader *reader, enum packets_outcome after)
{
    const size_t count = reader->held.count;
    reader->held.count = 0;
    const enum packets_outcome outcome =
        count ? reader->sink.take(reader->sink.receiver, reader->held.items, count, reader->error)
              : PACKETS_SOUND;
    return outcome == PACKETS_SOUND ? after : outcome;
}

static enum packets_outcome hold(struct reader *reader, const struct packet *packet)
{
    VEC_PUSH(&reader->held, *packet);
    return reader->held.count < PACKETS_HELD_MAX ? PACKETS_SOUND : send_held(reader, PACKETS_SOUND);
}

/* Perfetto never compresses twice. */
static enum packets_outcome take_unpacked(struct reader *reader)
{
    enum packets_outcome outcome = PACKETS_SOUND;
    while (outcome == PACKETS_SOUND) {
        struct packet packet;
        struct packed packed = {0};
        const enum framing framing = next_packet(&reader->inner, &packet);
        if (framing == FRAMING_PARTIAL)
            break;
        const bool is_sound =
            framing == FRAMING_WHOLE && parse_packet(&packet, &packed) && !packed.packing;
        outcome = is_sound ? hold(reader, &packet) : PACKETS_DAMAGED;
    }
    return send_held(reader, outcome);
}

static enum packets_outcome unpack(struct reader *reader, struct packed packed)
{
    struct window *inner = &reader->inner;
    enum unpacking unpacking = UNPACKING_GOES_ON;
    enum packets_outcome outcome =
        send_held(reader, packed.bytes.at ? PACKETS_SOUND : PACKETS_DAMAGED);
    inflateReset(&reader->zlib);
    ZSTD_DCtx_reset(reader->zstd, ZSTD_reset_session_only);
    while (unpacking == UNPACKING_GOES_ON && outcome == PACKETS_SOUND) {
        unpacking =
            (packed.packing == PACKING_ZSTD ? unzstd_some : inflate_some)(reader, &packed.bytes);
        progress_repeat();
        if (!progress_check(reader->error) ||
            !input_check_ratio(inner->offset, reader->input->position, reader->error))
            return PACKETS_FAILED;
        outcome = take_unpacked(reader);
    }
    const bool is_whole = unpacking == UNPACKING_ENDED && inner->used == inner->bytes.count;
    return outcome == PACKETS_SOUND && !is_whole ? PACKETS_DAMAGED : outcome;
}

static enum packets_outcome take_packet(struct reader *reader, struct packet *packet, bool is_whole)
{
    const struct window *outer = &reader->outer;
    struct packed packed = {0};
    const bool is_sound = parse_packet(packet, &packed) && is_whole;
    enum packets_outcome outcome = PACKETS_SOUND;
    if (packed.packing) {
        outcome = unpack(reader, packed);
    } else if (is_sound) {
        if (!reader->input->archive)
            packet->offset =
                outer->offset + (uint64_t)(packet->bytes.at - (uint8_t *)outer->bytes.items);
        outcome = hold(reader, packet);
    }
    return outcome == PACKETS_SOUND && !is_sound ? PACKETS_DAMAGED : outcome;
}

static enum packets_outcome read_all(struct reader *reader)
{
    struct window *outer = &reader->outer;
    enum packets_outcome outcome = PACKETS_SOUND;
    make_room(outer);
    for (size_t got = READ_BYTES; outcome == PACKETS_SOUND;) {
        struct packet packet;
        const enum framing framing = next_packet(outer, &packet);
        if (framing == FRAMING_PARTIAL && got) {
            outcome = send_held(reader, PACKETS_SOUND);
            if (outcome != PACKETS_SOUND)
                break;
            if (!input_read(reader->input, make_room(outer), READ_BYTES, &got, reader->error))
                return PACKETS_FAILED;
            outer->bytes.count += got;
        } else if (framing == FRAMING_PARTIAL && outer->used == outer->bytes.count) {
            break;
        } else {
            outcome = framing == FRAMING_DAMAGED
                          ? PACKETS_DAMAGED
                          : take_packet(reader, &packet, framing == FRAMING_WHOLE);
        }
    }
    return send_held(reader, outcome);
}

enum packets_outcome packets_read(struct input *input, struct packet_sink sink, struct error *error)
{
    struct reader reader = {input, sink, error, .zstd = mem_check(ZSTD_createDCtx())};
    mem_check(inflateInit(&reader.zlib) == Z_OK ? &reader : NULL);
    const enum packets_outcome outcome = read_all(&reader);
    inflateEnd(&reader.zlib);
    ZSTD_freeDCtx(reader.zstd);
    VEC_FREE(&reader.held);
    VEC_FREE(&reader.outer.bytes);
    VEC_FREE(&reader.inner.bytes);
    return outcome;
}
