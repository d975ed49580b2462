/* A slice is a header (its state, and which fields follow), its length, then those fields that
 * differ from the last slice in the same state. All are varints. Threads repeat themselves, so most
 * slices take three or four bytes. */
#include "db/codec.h"

#include "base/varint.h"

#include <stddef.h>
#include <string.h>

#define STATE_BITS 3
/* A bucket keeps its mean number of active threads in sixteenths. */
#define MEAN_SCALE 16

/* Those that change most come first, so that most headers fit in one byte. */
enum field {
    FIELD_NUMBER,
    FIELD_THREAD,
    FIELD_RIVAL,
    FIELD_CPU,
    FIELD_WAKER,
    FIELD_OBJECT,
    FIELD_DETAIL,
    FIELD_STACK,
    FIELD_WAKER_STACK,
    /* The rest are present whenever they are not zero. */
    FIELD_EARLIER,
    FIELD_GAP,
    FIELD_REASON, /* from codec 2 on */
    ALL_FIELDS,
};

/* An id's place in `struct repeated`. */
#define ID(field) ((field)-FIELD_THREAD)
#define ID_BITS(present) ((present) >> FIELD_THREAD & ((1U << CODEC_REPEATED_IDS) - 1))

/* Text traces count in microseconds, which saves a byte on most times. */
static inline uint8_t *put_time(uint8_t *at, nanos time)
{
    const uint64_t micros = (uint64_t)time / MICROSECOND;
    return varint_put(at, micros * MICROSECOND == (uint64_t)time ? micros << 1
                                                                 : (uint64_t)time << 1 | 1);
}

static inline uint64_t get_time(const uint8_t **at)
{
    const uint64_t value = varint_get(at);
    return (value >> 1) * (value & 1 ? 1 : MICROSECOND);
}

uint8_t *codec_pack(struct packer *packer, const struct slice *slice, uint8_t *at)
{
    struct repeated *last = &packer->last[slice->state];
    const uint32_t ids[CODEC_REPEATED_IDS] = {[ID(FIELD_THREAD)] = slice->thread,
                                              [ID(FIELD_RIVAL)] = slice->rival,
                                              [ID(FIELD_CPU)] = slice->cpu,
                                              [ID(FIELD_WAKER)] = slice->waker,
                                              [ID(FIELD_OBJECT)] = slice->object,
                                              [ID(FIELD_DETAIL)] = (uint32_t)slice->call << 12 |
                                                                   (uint32_t)slice->flags << 4 |
                                                                   slice->ended_by,
                                              [ID(FIELD_STACK)] = slice->stack,
                                              [ID(FIELD_WAKER_STACK)] = slice->waker_stack};
    unsigned present = (unsigned)(slice->number != last->number) << FIELD_NUMBER |
                       (unsigned)(slice->start != slice->since) << FIELD_EARLIER |
                       (unsigned)(slice->start != packer->end) << FIELD_GAP |
                       (unsigned)(slice->reason != 0) << FIELD_REASON;
#pragma GCC unroll 8
    for (unsigned id = 0; id < CODEC_REPEATED_IDS; id++) {
        present |= (unsigned)(ids[id] != last->ids[id]) << (FIELD_THREAD + id);
        last->ids[id] = ids[id];
    }
    at = put_time(varint_put(at, present << STATE_BITS | slice->state), slice->end - slice->start);
    if (present & 1U << FIELD_NUMBER)
        at = varint_put(at, (uint64_t)slice->number);
    for (unsigned rest = ID_BITS(present); rest; rest &= rest - 1)
        at = varint_put(at, last->ids[__builtin_ctz(rest)]);
    if (present & 1U << FIELD_EARLIER)
        at = put_time(at, slice->start - slice->since);
    if (present & 1U << FIELD_GAP)
        at = put_time(at, slice->start - packer->end);
    if (present & 1U << FIELD_REASON)
        at = varint_put(at, slice->reason);
    last->number = slice->number;
    packer->end = slice->end;
    return at;
}

/* Keeps in `highest` the highest value that each field has had. */
static inline void set_id(struct slice *slice, unsigned id, uint32_t value, struct slice *highest)
{
    static const uint8_t OFFSETS[CODEC_REPEATED_IDS] = {
        [ID(FIELD_THREAD)] = offsetof(struct slice, thread),
        [ID(FIELD_RIVAL)] = offsetof(struct slice, rival),
        [ID(FIELD_WAKER)] = offsetof(struct slice, waker),
        [ID(FIELD_OBJECT)] = offsetof(struct slice, object),
        [ID(FIELD_STACK)] = offsetof(struct slice, stack),
        [ID(FIELD_WAKER_STACK)] = offsetof(struct slice, waker_stack)};
    if (id == ID(FIELD_CPU)) {
        slice->cpu = (uint16_t)value;
    } else if (id == ID(FIELD_DETAIL)) {
        slice->ended_by = (enum wake_source)(value & 0xf);
        slice->flags = (uint8_t)(value >> 4);
        slice->call = (call_id)(value >> 12);
        highest->ended_by = MAX(highest->ended_by, slice->ended_by);
        highest->call = MAX(highest->call, slice->call);
    } else {
        uint32_t *most = (uint32_t *)((char *)highest + OFFSETS[id]);
        *(uint32_t *)((char *)slice + OFFSETS[id]) = value;
        *most = MAX(*most, value);
    }
}

static inline bool is_time(uint64_t time, uint64_t gap, uint64_t length)
{
    return (time | gap | length | (time + gap + length)) <= NANOS_MAX;
}

bool codec_unpack(uint32_t codec, const uint8_t *bytes, size_t length, nanos start,
                  struct slice *restrict slices, size_t count, struct slice *restrict highest)
{
    const enum field fields = codec == 1 ? FIELD_REASON : ALL_FIELDS;
    struct slice lasts[SLICE_STATES];
    for (uint8_t state = 0; state < SLICE_STATES; state++)
        lasts[state] = (struct slice){.state = state};
    *highest = (struct slice){0};
    const uint8_t *at = bytes;
    uint64_t time = (uint64_t)start;
    for (struct slice *slice = slices; slice < slices + count; slice++) {
        const uint64_t header = varint_get_short(&at);
        const uint64_t duration = get_time(&at);
        const uint8_t state = header & ((1 << STATE_BITS) - 1);
        const uint64_t present = header >> STATE_BITS;
        if (state >= SLICE_STATES || present >> fields)
            return false;
        struct slice *last = &lasts[state];
        highest->state = MAX(highest->state, state);
        *slice = *last;
        /* Both are written, since a copy of what has only just been changed would stall. */
        if (present & 1U << FIELD_NUMBER) {
            slice->number = last->number = (int64_t)varint_get_short(&at);
            highest->number = (int64_t)MAX((uint64_t)highest->number, (uint64_t)last->number);
        }
        for (unsigned rest = ID_BITS(present); rest; rest &= rest - 1) {
            const uint32_t value = (uint32_t)varint_get_short(&at);
            set_id(last, (unsigned)__builtin_ctz(rest), value, highest);
            set_id(slice, (unsigned)__builtin_ctz(rest), value, highest);
        }
        uint64_t earlier = 0;
        uint64_t gap = 0;
        if (present >> FIELD_EARLIER) {
            earlier = present & 1U << FIELD_EARLIER ? get_time(&at) : 0;
            gap = present & 1U << FIELD_GAP ? get_time(&at) : 0;
            slice->reason = present & 1U << FIELD_REASON ? (reason_id)varint_get(&at) : 0;
            highest->reason = MAX(highest->reason, slice->reason);
        }
        if (!is_time(time, gap, duration) || earlier > time + gap || at > bytes + length)
            return false;
        slice->start = (nanos)(time + gap);
        slice->since = (nanos)(time + gap - earlier);
        time += gap + duration;
        slice->end = (nanos)time;
    }
    return at == bytes + length;
}

uint8_t *codec_pack_bucket(nanos last_end, const struct bucket *bucket, uint8_t *at)
{
    const double mean = bucket->times.active_time / (double)MAX(bucket->end - bucket->start, 1);
    unsigned present = 0;
    for (unsigned state = 0; state < SLICE_STATES; state++)
        present |= (unsigned)(bucket->times.states[state] != 0) << state;
    at = put_time(put_time(varint_put(at, present), bucket->start - last_end),
                  bucket->end - bucket->start);
    for (; present; present &= present - 1)
        at = put_time(at, bucket->times.states[__builtin_ctz(present)]);
    return varint_put(at, (uint64_t)(CLAMP(mean, 0, UINT32_MAX) * MEAN_SCALE + 0.5));
}

bool codec_unpack_buckets(const uint8_t *bytes, size_t length, nanos start, struct bucket *buckets,
                          size_t count)
{
    const uint8_t *at = bytes;
    uint64_t time = (uint64_t)start;
    for (struct bucket *bucket = buckets; bucket < buckets + count; bucket++) {
        uint64_t present = varint_get(&at);
        const uint64_t gap = get_time(&at);
        uint64_t rest = get_time(&at);
        if (present >> SLICE_STATES || !is_time(time, gap, rest))
            return false;
        *bucket = (struct bucket){.start = (nanos)(time + gap), .end = (nanos)(time + gap + rest)};
        for (; present; present &= present - 1) {
            const uint64_t part = get_time(&at);
            if (part > rest)
                return false;
            bucket->times.states[__builtin_ctzll(present)] = (nanos)part;
            rest -= part;
        }
        bucket->times.active_time =
            (double)varint_get(&at) / MEAN_SCALE * (double)(bucket->end - bucket->start);
        time = (uint64_t)bucket->end;
        if (at > bytes + length)
            return false;
    }
    return at == bytes + length;
}
