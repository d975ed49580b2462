#include "importers/go/generation.h"

#include <string.h>

#include "base/varint.h"

#define READ_BYTES ((size_t)1 << 18)
/* A second of the busiest program is some tens of megabytes. */
#define GENERATION_BYTES_MAX ((size_t)1 << 30)
#define BATCH_HEAD_BYTES_MAX (2 + 4 * VARINT_MAX_BYTES)

/* Reads on until so many bytes follow those that are used, or the input ends. */
static bool fill(struct go_generation *generation, size_t wanted, struct error *error)
{
    while (!generation->input_has_ended && generation->bytes.count < generation->used + wanted) {
        size_t got = 0;
        if (generation->bytes.count > GENERATION_BYTES_MAX)
            return FAIL(
                error,
                "one of its generations is larger than the limit of %zu MiB; trace it again "
                "with Go's own traceadvanceperiod",
                GENERATION_BYTES_MAX >> 20);
        VEC_RESERVE(&generation->bytes, generation->bytes.count + READ_BYTES + GO_PADDING);
        if (!input_read(generation->input, generation->bytes.items + generation->bytes.count,
                        READ_BYTES, &got, error))
            return false;
        generation->bytes.count += got;
        generation->input_has_ended = got == 0;
        memset(generation->bytes.items + generation->bytes.count, 0, GO_PADDING);
    }
    return true;
}

static bool take_strings(struct go_generation *generation, const uint8_t *at, const uint8_t *end)
{
    while (at < end && *at++ == GO_STRING) {
        const uint64_t id = varint_get(&at);
        map_put(&generation->strings, 0, id, (uint32_t)(at - generation->bytes.items));
        const uint64_t length = varint_get(&at);
        if (at > end || length > (uint64_t)(end - at))
            return false;
        at += length;
    }
    return at == end;
}

static bool take_samples(struct go_generation *generation, const uint8_t *at, const uint8_t *end)
{
    while (at < end && *at++ == GO_SAMPLE) {
        uint64_t numbers[5]; /* The second and the third are the thread and the P. */
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            numbers[i] = varint_get(&at);
        VEC_PUSH(&generation->samples, (struct go_sample){numbers[0], numbers[3], numbers[4]});
    }
    return at == end;
}

/* From Go 1.25 on the frequency is inside a GO_SYNC, beside a reading of the clocks. */
static bool take_clock(struct go_generation *generation, const uint8_t *at, const uint8_t *end)
{
    for (at += *at == GO_SYNC; at < end;) {
        const uint8_t type = *at++;
        const uint64_t first = varint_get(&at);
        if (type == GO_FREQUENCY && first)
            generation->nanos_a_tick = (double)SECOND / (double)first;
        else if (type != GO_CLOCK)
            return false;
        for (int i = 0; type == GO_CLOCK && i < 3; i++)
            varint_get(&at);
    }
    return at == end;
}

static bool take_batch(struct go_generation *generation, struct go_batch batch)
{
    const uint8_t *at = generation->bytes.items + batch.start;
    const uint8_t *end = generation->bytes.items + batch.end;
    switch (at < end ? *at : 0) {
    case 0:
        return at == end;
    case GO_STRINGS:
        return take_strings(generation, at + 1, end);
    case GO_SAMPLES:
        return take_samples(generation, at + 1, end);
    case GO_FREQUENCY:
    case GO_SYNC:
        return take_clock(generation, at, end);
    case GO_STACKS:
        VEC_PUSH(&generation->stack_batches, batch);
        return true;
    default:
        VEC_PUSH(&generation->batches, batch);
        generation->first_ticks = MIN(generation->first_ticks, batch.ticks);
        return true;
    }
}

/* Before Go 1.26 only a batch of the next generation, or the end of the file, ends one. If the file
 * is cut there, the tables will show whether this one is whole. */
static enum go_reading read_batches(struct go_generation *generation, struct error *error)
{
    for (uint64_t number = 0;;) {
        if (!fill(generation, BATCH_HEAD_BYTES_MAX + GO_BATCH_BYTES_MAX, error))
            return GO_READ_FAILED;
        const uint8_t *at = generation->bytes.items + generation->used;
        const uint8_t *end = generation->bytes.items + generation->bytes.count;
        const enum go_reading if_cut =
            number && !generation->has_end_marks ? GO_READ_WHOLE : GO_READ_DAMAGED;
        if (at == end)
            return number ? if_cut : GO_READ_NONE;
        const uint8_t type = *at++;
        if (type == GO_GENERATION_END) {
            generation->used++;
            return GO_READ_WHOLE;
        }
        at += type == GO_EXPERIMENT_BATCH;
        const uint64_t its_number = varint_get(&at);
        struct go_batch batch = {.thread = varint_get(&at)};
        batch.ticks = varint_get(&at);
        const uint64_t size = varint_get(&at);
        if ((type != GO_BATCH && type != GO_EXPERIMENT_BATCH) || !its_number)
            return GO_READ_DAMAGED;
        if (number && its_number != number)
            return its_number > number || at > end ? if_cut : GO_READ_DAMAGED;
        if (at > end || size > GO_BATCH_BYTES_MAX || size > (uint64_t)(end - at))
            return GO_READ_DAMAGED;
        number = its_number;
        batch.start = (uint32_t)(at - generation->bytes.items);
        generation->used = batch.end = batch.start + (uint32_t)size;
        if (type == GO_BATCH && !take_batch(generation, batch))
            return GO_READ_DAMAGED;
    }
}

name_id go_generation_name(const struct go_generation *generation, uint64_t id)
{
    const uint32_t place = map_get(&generation->strings, 0, id);
    if (!place)
        return 0;
    const uint8_t *at = generation->bytes.items + place;
    const size_t length = varint_get(&at);
    return names_add(&generation->trace->names, (const char *)at,
                     strnlen((const char *)at, length));
}

bool go_generation_is(const struct go_generation *generation, uint64_t id, const char *text)
{
    return strcmp(names_text(&generation->trace->names, go_generation_name(generation, id)),
                  text) == 0;
}

static bool has_string(const struct go_generation *generation, uint64_t id)
{
    return !id || map_get(&generation->strings, 0, id);
}

/* Each frame is its address, function, file and line, and the innermost comes first. */
static bool take_stack(struct go_generation *generation, const uint8_t **at, const uint8_t *end)
{
    struct frame frames[GO_FRAMES_MAX];
    const uint64_t id = varint_get(at);
    const uint64_t count = varint_get(at);
    for (uint64_t i = 0; i < count; i++) {
        if (*at > end || count > GO_FRAMES_MAX)
            return false;
        varint_get(at);
        const uint64_t function = varint_get(at);
        const uint64_t file = varint_get(at);
        frames[i] = (struct frame){.function = go_generation_name(generation, function),
                                   .file = go_generation_name(generation, file),
                                   .line = (uint32_t)varint_get(at)};
        if (!has_string(generation, function) || !has_string(generation, file))
            return false;
    }
    stack_id stack = 0;
    for (uint64_t i = count; i-- > 0;) {
        frames[i].caller = stack;
        stack = stacks_add(&generation->trace->stacks, &frames[i]);
    }
    map_put(&generation->stacks, 0, id, stack + 1);
    return true;
}

static bool take_stacks(struct go_generation *generation)
{
    VEC_EACH (batch, &generation->stack_batches) {
        const uint8_t *at = generation->bytes.items + batch->start + 1;
        const uint8_t *end = generation->bytes.items + batch->end;
        while (at < end)
            if (*at++ != GO_STACK || !take_stack(generation, &at, end) || at > end)
                return false;
    }
    return true;
}

stack_id go_generation_stack(const struct go_generation *generation, uint64_t id)
{
    const uint32_t known = map_get(&generation->stacks, 0, id);
    return known ? known - 1 : 0;
}

nanos go_generation_time(const struct go_generation *generation, uint64_t ticks)
{
    const double time = (double)ticks * generation->nanos_a_tick;
    return time < (double)NANOS_MAX ? (nanos)time : NANOS_MAX;
}

struct go_cursor go_cursor_start(const struct go_generation *generation,
                                 const struct go_batch *first)
{
    if (!first || first == generation->batches.items + generation->batches.count)
        return (struct go_cursor){0};
    const struct go_batch *last = first;
    while (last < VEC_LAST(&generation->batches) && last[1].thread == first->thread)
        last++;
    const uint8_t *bytes = generation->bytes.items;
    return (struct go_cursor){first, last, bytes, bytes + first->start, {.ticks = first->ticks}};
}

bool go_cursor_next(struct go_cursor *cursor)
{
    if (cursor->batch > cursor->last)
        return false;
    if (cursor->at == cursor->bytes + cursor->batch->end) {
        if (++cursor->batch > cursor->last)
            return false;
        cursor->at = cursor->bytes + cursor->batch->start;
        cursor->event.ticks = cursor->batch->ticks;
    }
    return go_event_take(&cursor->at, cursor->bytes + cursor->batch->end, &cursor->event);
}

static bool are_events_sound(const struct go_generation *generation)
{
    GO_EACH_THREAD (cursor, generation) {
        while (go_cursor_next(&cursor)) {
            const uint64_t stack = go_event_stack(&cursor.event);
            if (stack && !map_get(&generation->stacks, 0, stack))
                return false;
        }
        if (cursor.batch <= cursor.last)
            return false;
    }
    return true;
}

static int by_thread(const void *left, const void *right)
{
    const struct go_batch *a = left;
    const struct go_batch *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->start, b->start);
}

static int by_ticks(const void *left, const void *right)
{
    const struct go_sample *a = left;
    const struct go_sample *b = right;
    return a->ticks != b->ticks ? COMPARE(a->ticks, b->ticks) : COMPARE(a->goroutine, b->goroutine);
}

static void forget(struct go_generation *generation)
{
    generation->bytes.count -= generation->used;
    memmove(generation->bytes.items, generation->bytes.items + generation->used,
            generation->bytes.count + GO_PADDING);
    generation->used = 0;
    generation->nanos_a_tick = 0;
    generation->first_ticks = UINT64_MAX;
    generation->batches.count = generation->stack_batches.count = generation->samples.count = 0;
    map_free(&generation->strings);
    map_free(&generation->stacks);
}

enum go_reading go_generation_read(struct go_generation *generation, struct error *error)
{
    if (!generation->bytes.items) {
        VEC_RESERVE(&generation->bytes, GO_PADDING);
        if (!fill(generation, GO_HEADER_BYTES, error))
            return GO_READ_FAILED;
        generation->used = MIN(generation->bytes.count, GO_HEADER_BYTES);
    }
    forget(generation);
    const enum go_reading reading = read_batches(generation, error);
    if (reading != GO_READ_WHOLE)
        return reading;
    VEC_SORT(&generation->batches, by_thread);
    VEC_SORT(&generation->samples, by_ticks);
    const bool has_tables = generation->nanos_a_tick > 0 && generation->strings.count;
    return has_tables && take_stacks(generation) && are_events_sound(generation) ? GO_READ_WHOLE
                                                                                 : GO_READ_DAMAGED;
}

void go_generation_free(struct go_generation *generation)
{
    VEC_FREE(&generation->bytes);
    VEC_FREE(&generation->batches);
    VEC_FREE(&generation->stack_batches);
    VEC_FREE(&generation->samples);
    map_free(&generation->strings);
    map_free(&generation->stacks);
}
