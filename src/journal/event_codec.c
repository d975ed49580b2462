#include "journal/event_codec.h"

#include "base/invariant.h"
#include "journal/event_fields.h"

/* A batch is gone through once for each field, so it should stay in the processor's cache. */
#define BATCH_EVENTS_MAX 4096
#define CODE_COUNT (UINT8_MAX + 1)
/* For a kind or a value that its list lacks. A reader leaves such an event out. */
#define CODE_UNLISTED UINT8_MAX

enum column_form {
    COLUMN_OF_ZEROS,
    COLUMN_OF_STEPS,
    COLUMN_OF_ONE_VALUE,
};

/* Some of a batch's events, by their places in it. */
struct selection {
    const uint16_t *places;
    size_t count;
};

struct batch {
    size_t count;
    uint16_t in_order[BATCH_EVENTS_MAX];
    uint16_t by_kind[BATCH_EVENTS_MAX];
    uint16_t kind_starts[CODE_COUNT + 1]; /* in `by_kind`, by the kind's code */
    uint64_t column[BATCH_EVENTS_MAX];    /* the one that is being written or read */
    bool is_impossible[BATCH_EVENTS_MAX];
};

static void group_by_kind(struct batch *batch, const uint8_t *codes, size_t count)
{
    uint16_t next[CODE_COUNT] = {0};
    batch->count = count;
    for (size_t i = 0; i < count; i++)
        next[codes[i]]++;
    batch->kind_starts[0] = 0;
    for (size_t code = 0; code < CODE_COUNT; code++) {
        batch->kind_starts[code + 1] = batch->kind_starts[code] + next[code];
        next[code] = batch->kind_starts[code];
    }
    for (size_t i = 0; i < count; i++) {
        batch->in_order[i] = (uint16_t)i;
        batch->by_kind[next[codes[i]]++] = (uint16_t)i;
    }
}

static struct selection select_all(const struct batch *batch)
{
    return (struct selection){batch->in_order, batch->count};
}

static struct selection select_kind(const struct batch *batch, size_t code)
{
    const uint16_t *starts = batch->kind_starts;
    return (struct selection){batch->by_kind + starts[code], starts[code + 1] - starts[code]};
}

/* Each size has a loop of its own, since these two loops are most of the work. */
#define GATHER(type)                                                                               \
    for (size_t i = 0; i < selection.count; i++) {                                                 \
        type value = 0;                                                                            \
        memcpy(&value, (const char *)&events[selection.places[i]] + field->offset, sizeof value);  \
        column[i] = (uint64_t)value;                                                               \
        all &= column[i];                                                                          \
        any |= column[i];                                                                          \
    }

#define SCATTER(type)                                                                              \
    for (size_t i = 0; i < selection.count; i++) {                                                 \
        const type value = (type)column[i];                                                        \
        memcpy((char *)&events[selection.places[i]] + field->offset, &value, sizeof value);        \
    }

/* Copies a field of the selected events into `column`. False if it is the same in all. */
// NOLINTNEXTLINE(readability-function-size): it is one loop for each type of integer
static bool gather(const struct event_field *field, const struct event *events,
                   struct selection selection, uint64_t *column)
{
    const bool is_signed = field->type == FIELD_SIGNED || field->type == FIELD_TID;
    uint64_t all = UINT64_MAX;
    uint64_t any = 0;
    if (field->size == sizeof(uint64_t)) {
        GATHER(uint64_t)
    } else if (field->size == sizeof(int32_t) && is_signed) {
        GATHER(int32_t)
    } else if (field->size == sizeof(uint32_t)) {
        GATHER(uint32_t)
    } else if (field->size == sizeof(int16_t) && is_signed) {
        GATHER(int16_t)
    } else if (field->size == sizeof(uint16_t)) {
        GATHER(uint16_t)
    } else if (field->size == sizeof(uint8_t)) {
        GATHER(uint8_t)
    } else {
        column[0] = all = 0;
    }
    return any != all;
}

static void scatter(const struct event_field *field, struct event *events,
                    struct selection selection, const uint64_t *column)
{
    if (field->size == sizeof(uint64_t)) {
        SCATTER(uint64_t)
    } else if (field->size == sizeof(uint32_t)) {
        SCATTER(uint32_t)
    } else if (field->size == sizeof(uint16_t)) {
        SCATTER(uint16_t)
    } else if (field->size == sizeof(uint8_t)) {
        SCATTER(uint8_t)
    }
}

/* Replaces an enum's values by their places in its list. */
static void replace_with_codes(const struct event_field *field, uint64_t *column, size_t count)
{
    uint8_t code_of[CODE_COUNT];
    INVARIANT(field->size == sizeof(uint8_t));
    memset(code_of, CODE_UNLISTED, sizeof code_of);
    for (uint8_t code = 0; code < field->value_count; code++)
        code_of[field->values[code]] = code;
    for (size_t i = 0; i < count; i++) {
        column[i] = code_of[column[i]];
        INVARIANT(column[i] != CODE_UNLISTED);
    }
}

static uint8_t *put_steps(uint8_t *at, const uint64_t *column, size_t count)
{
    uint64_t last = 0;
    for (size_t i = 0; i < count; i++) {
        at = varint_put(at, varint_fold((int64_t)(column[i] - last)));
        last = column[i];
    }
    return at;
}

static void put_columns(struct batch *batch, struct event_fields fields, const struct event *events,
                        struct selection selection, struct buffer *part)
{
    VEC_RESERVE(part, part->count + (fields.count * (selection.count + 1) + 1) * VARINT_MAX_BYTES);
    uint8_t *at = varint_put((uint8_t *)part->items + part->count, fields.count);
    for (const struct event_field *field = fields.items; fields.count--; field++) {
        const bool varies = gather(field, events, selection, batch->column);
        const size_t steps = varies ? selection.count : 1;
        if (field->type == FIELD_ENUM)
            replace_with_codes(field, batch->column, steps);
        if (!varies && batch->column[0] == 0) {
            *at++ = COLUMN_OF_ZEROS;
            continue;
        }
        *at++ = varies ? COLUMN_OF_STEPS : COLUMN_OF_ONE_VALUE;
        at = put_steps(at, batch->column, steps);
    }
    part->count = (size_t)(at - (uint8_t *)part->items);
}

static struct event_fields payload_of(size_t code)
{
    return code < JOURNAL_KIND_COUNT ? JOURNAL_KINDS[code].payload : (struct event_fields){0};
}

static void encode_batch(const struct event *events, size_t count, struct buffer *part)
{
    struct batch batch;
    uint8_t code_of[CODE_COUNT];
    uint8_t codes[BATCH_EVENTS_MAX];
    memset(code_of, CODE_UNLISTED, sizeof code_of);
    for (size_t code = 0; code < JOURNAL_KIND_COUNT; code++)
        code_of[JOURNAL_KINDS[code].kind] = (uint8_t)code;
    for (size_t i = 0; i < count; i++)
        codes[i] = code_of[events[i].kind];
    part_put_bytes(part, codes, count);
    group_by_kind(&batch, codes, count);
    INVARIANT(select_kind(&batch, CODE_UNLISTED).count == 0);
    put_columns(&batch, COMMON_EVENT_FIELDS, events, select_all(&batch), part);
    for (size_t code = 0; code < CODE_COUNT; code++)
        if (select_kind(&batch, code).count)
            put_columns(&batch, payload_of(code), events, select_kind(&batch, code), part);
}

void events_encode(const struct event *events, size_t count, struct buffer *part)
{
    for (size_t at = 0; at < count; at += BATCH_EVENTS_MAX)
        encode_batch(events + at, MIN(count - at, BATCH_EVENTS_MAX), part);
}

/* The values from `least` to `least + width`, in arithmetic that wraps, and `exception`. */
struct range {
    uint64_t least, width, exception;
};

static bool is_in_range(struct range range, uint64_t value)
{
    return value - range.least <= range.width || value == range.exception;
}

static struct range range_of(const struct event_field *field, struct id_limits limits)
{
    const uint64_t all_ones = field->size ? UINT64_MAX >> (64 - 8 * field->size) : UINT64_MAX;
    switch (field->type) {
    case FIELD_UNSIGNED:
        break;
    case FIELD_SIGNED:
        return (struct range){.least = ~(all_ones >> 1), .width = all_ones};
    case FIELD_BOOL:
        return (struct range){.width = 1};
    case FIELD_TIME:
        return (struct range){.width = NANOS_MAX - 1};
    case FIELD_TID:
        return (struct range){.width = INT32_MAX, .exception = (uint64_t)TID_UNKNOWN};
    case FIELD_CPU:
        return (struct range){.width = CPU_LIMIT - 1, .exception = CPU_UNKNOWN};
    case FIELD_NAME:
        return (struct range){.width = limits.names};
    case FIELD_STACK:
        return (struct range){.width = limits.stacks};
    case FIELD_ENUM:
        return (struct range){.width = field->value_count - 1U};
    }
    return (struct range){.width = all_ones};
}

/* Fills the batch's column. A value outside `range` becomes 0, and marks its event. */
static void get_steps(struct part_cursor *cursor, struct range range, struct selection selection,
                      struct batch *batch)
{
    const uint8_t *at = cursor->at;
    const uint8_t *const end = cursor->end;
    uint64_t value = 0;
    size_t count = 0;
    for (; count < selection.count && at < end; count++) {
        value += (uint64_t)varint_unfold(varint_get_short(&at));
        batch->column[count] = value;
        if (!is_in_range(range, value)) {
            batch->is_impossible[selection.places[count]] = true;
            batch->column[count] = 0;
        }
    }
    cursor->at = at;
    cursor->failed |= count < selection.count || at > end;
}

/* The same, for a column in which all the events have this value. */
static void repeat_value(uint64_t value, struct range range, struct selection selection,
                         struct batch *batch)
{
    const bool is_possible = is_in_range(range, value);
    for (size_t i = 0; i < selection.count; i++)
        batch->column[i] = is_possible ? value : 0;
    for (size_t i = 0; !is_possible && i < selection.count; i++)
        batch->is_impossible[selection.places[i]] = true;
}

/* False if the events, which begin zeroed, need no change. */
static bool get_column(struct part_cursor *cursor, const struct event_field *field,
                       struct range range, struct selection selection, struct batch *batch)
{
    const enum column_form form = part_get_up_to(cursor, COLUMN_OF_ONE_VALUE);
    if (form == COLUMN_OF_STEPS)
        get_steps(cursor, range, selection, batch);
    else if (form == COLUMN_OF_ONE_VALUE)
        repeat_value((uint64_t)varint_unfold(part_get_number(cursor)), range, selection, batch);
    else if (field->type == FIELD_ENUM && field->values[0] != 0)
        repeat_value(0, range, selection, batch);
    else
        return false;
    return !cursor->failed;
}

static void get_columns(struct part_cursor *cursor, struct event_fields fields,
                        struct id_limits limits, struct selection selection, struct batch *batch,
                        struct event *events)
{
    static const struct event_field LATER_FIELD = {.type = FIELD_UNSIGNED};
    const uint64_t count = part_get_up_to(cursor, UINT8_MAX);
    for (size_t number = 0; number < count; number++) {
        const struct event_field *field =
            number < fields.count ? &fields.items[number] : &LATER_FIELD;
        if (!get_column(cursor, field, range_of(field, limits), selection, batch))
            continue;
        for (size_t i = 0; field->type == FIELD_ENUM && i < selection.count; i++)
            batch->column[i] = field->values[batch->column[i]];
        scatter(field, events, selection, batch->column);
    }
}

size_t events_decode(struct part_cursor *cursor, struct id_limits limits, struct events *out)
{
    const struct part_cursor codes = part_get_bytes(cursor);
    const size_t count = (size_t)(codes.end - codes.at);
    cursor->failed |= count > BATCH_EVENTS_MAX;
    if (cursor->failed)
        return 0;
    struct batch batch;
    VEC_RESERVE(out, out->count + count + 1);
    struct event *events = memset(out->items + out->count, 0, count * sizeof *events);
    memset(batch.is_impossible, 0, count);
    group_by_kind(&batch, codes.at, count);
    get_columns(cursor, COMMON_EVENT_FIELDS, limits, select_all(&batch), &batch, events);
    for (size_t code = 0; code < CODE_COUNT; code++)
        if (select_kind(&batch, code).count)
            get_columns(cursor, payload_of(code), limits, select_kind(&batch, code), &batch,
                        events);
    if (cursor->failed)
        return 0;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (codes.at[i] >= JOURNAL_KIND_COUNT || batch.is_impossible[i])
            continue;
        if (kept != i)
            events[kept] = events[i];
        events[kept++].kind = JOURNAL_KINDS[codes.at[i]].kind;
    }
    out->count += kept;
    return count - kept;
}
