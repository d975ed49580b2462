/* A slice is a header (its state, and which fields follow), its length, then those fields that
 * differ from the last slice in the same state. All are varints. Threads repeat themselves, so most
 * slices take three or four bytes. */
#include "db/codec.h"

#define STATE_BITS 3

/* Those that change most come first, so that most headers fit in one byte. */
enum field {
    FIELD_COUNT,
    FIELD_THREAD,
    FIELD_RIVAL,
    FIELD_CPU,
    FIELD_WAKER,
    FIELD_OBJECT,
    FIELD_DETAIL,
    FIELD_STACK,
    FIELD_WAKER_STACK,
    REPEATED_FIELDS,
    /* These two are present whenever they are not zero. */
    FIELD_EARLIER = REPEATED_FIELDS,
    FIELD_GAP,
    ALL_FIELDS,
};

struct bytes {
    const uint8_t *at, *end;
    bool overrun;
};

static inline uint8_t *put(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
    return at + 1;
}

static inline uint64_t get(struct bytes *bytes)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && bytes->at < bytes->end; shift += 7) {
        const uint8_t byte = *bytes->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    bytes->overrun = true;
    return 0;
}

static inline void get_fields(const struct slice *slice, nanos last_end, uint64_t *fields)
{
    fields[FIELD_COUNT] = (uint64_t)slice->count;
    fields[FIELD_THREAD] = slice->thread;
    fields[FIELD_RIVAL] = slice->rival;
    fields[FIELD_CPU] = slice->cpu;
    fields[FIELD_WAKER] = slice->waker;
    fields[FIELD_OBJECT] = slice->object;
    fields[FIELD_DETAIL] = (uint32_t)slice->call << 12 | (uint32_t)slice->flags << 4 | slice->cause;
    fields[FIELD_STACK] = slice->stack;
    fields[FIELD_WAKER_STACK] = slice->waker_stack;
    fields[FIELD_EARLIER] = (uint64_t)(slice->start - slice->since);
    fields[FIELD_GAP] = (uint64_t)(slice->start - last_end);
}

static inline void set_field(struct slice *slice, enum field field, uint64_t value)
{
    switch (field) {
    case FIELD_COUNT:
        slice->count = (int64_t)value;
        break;
    case FIELD_THREAD:
        slice->thread = (thread_id)value;
        break;
    case FIELD_RIVAL:
        slice->rival = (thread_id)value;
        break;
    case FIELD_CPU:
        slice->cpu = (uint16_t)value;
        break;
    case FIELD_WAKER:
        slice->waker = (thread_id)value;
        break;
    case FIELD_OBJECT:
        slice->object = (object_id)value;
        break;
    case FIELD_DETAIL:
        slice->cause = (enum cause)(value & 0xf);
        slice->flags = (uint8_t)(value >> 4);
        slice->call = (call_id)(value >> 12);
        break;
    case FIELD_STACK:
        slice->stack = (stack_id)value;
        break;
    default:
        slice->waker_stack = (stack_id)value;
        break;
    }
}

size_t codec_pack(const struct slice *slices, size_t count, uint8_t *bytes)
{
    uint64_t last[SLICE_STATES][ALL_FIELDS] = {0};
    uint8_t *at = bytes;
    nanos last_end = slices[0].start;
    for (const struct slice *slice = slices; slice < slices + count; slice++) {
        uint64_t fields[ALL_FIELDS];
        get_fields(slice, last_end, fields);
        uint64_t *known = last[slice->state];
        unsigned present = 0;
        for (enum field field = 0; field < ALL_FIELDS; field++)
            present |= (unsigned)(fields[field] != known[field]) << field;
        at = put(at, present << STATE_BITS | slice->state);
        at = put(at, (uint64_t)(slice->end - slice->start));
        for (; present; present &= present - 1) {
            const int field = __builtin_ctz(present);
            at = put(at, fields[field]);
            known[field] = field < REPEATED_FIELDS ? fields[field] : 0;
        }
        last_end = slice->end;
    }
    return (size_t)(at - bytes);
}

bool codec_unpack(const uint8_t *bytes, size_t length, nanos start, struct slice *slices,
                  size_t count)
{
    static const struct slice BLANK;
    const struct slice *last[SLICE_STATES] = {&BLANK, &BLANK, &BLANK, &BLANK, &BLANK, &BLANK};
    struct bytes source = {bytes, bytes + length, false};
    uint64_t time = (uint64_t)start;
    for (struct slice *slice = slices; slice < slices + count; slice++) {
        const uint64_t header = get(&source);
        const uint64_t duration = get(&source);
        const uint8_t state = header & ((1 << STATE_BITS) - 1);
        const uint64_t present = header >> STATE_BITS;
        if (state >= SLICE_STATES || present >> ALL_FIELDS)
            return false;
        *slice = *last[state];
        for (uint64_t rest = present & ((1 << REPEATED_FIELDS) - 1); rest; rest &= rest - 1)
            set_field(slice, (enum field)__builtin_ctzll(rest), get(&source));
        const uint64_t earlier = present >> FIELD_EARLIER & 1 ? get(&source) : 0;
        const uint64_t gap = present >> FIELD_GAP & 1 ? get(&source) : 0;
        if ((time | gap | duration) > NANOS_MAX || time + gap + duration > NANOS_MAX ||
            earlier > time + gap)
            return false;
        slice->state = state;
        slice->start = (nanos)(time + gap);
        slice->since = slice->start - (nanos)earlier;
        slice->end = slice->start + (nanos)duration;
        time = (uint64_t)slice->end;
        last[state] = slice;
    }
    return !source.overrun && source.at == source.end;
}

size_t codec_pack_totals(const struct slice *slices, size_t count, uint8_t *bytes)
{
    uint64_t totals[SLICE_STATES + 1] = {0};
    for (const struct slice *slice = slices; slice < slices + count; slice++) {
        totals[slice->state] += (uint64_t)(slice->end - slice->start);
        totals[SLICE_STATES] += (uint64_t)(slice->end - slice->start) * (uint64_t)slice->count;
    }
    uint8_t *at = bytes;
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        at = put(at, totals[i]);
    return (size_t)(at - bytes);
}

bool codec_unpack_totals(const uint8_t *bytes, size_t length, struct mix *totals)
{
    struct bytes source = {bytes, bytes + length, false};
    for (size_t state = 0; state < SLICE_STATES; state++)
        totals->states[state] = (nanos)(get(&source) & NANOS_MAX);
    totals->count_time = (double)get(&source);
    return !source.overrun;
}
