#include "journal/facts.h"

#include <stdio.h>
#include <time.h>

/* A journal holds these numbers. Names, frames, modules and raw frames get their ids by counting
 * from 1, and a record refers only to those before it. */
enum record_tag {
    TAG_NAME = 1,      /* its text */
    TAG_FRAME = 2,     /* caller, function, module, file, line, whether in the kernel */
    TAG_RAW_FRAME = 3, /* caller, an enum raw_place, module, address, whether returning */
    TAG_MODULE = 4,    /* id, path, pid, start, end, inode, generation, date, build id */
    TAG_SPACE_CHANGE =
        5,           /* pid, time, a place in CHANGE_KINDS, parent, module, start, end, offset */
    TAG_COUNTER = 6, /* its name, and its new value */
    TAG_BOOT = 7,    /* the id of the boot whose kernel the addresses are of */
    TAG_HIDDEN_MODULE = 8, /* its file's name */
};

/* What a raw frame's address is. A journal holds these numbers too. */
enum raw_place {
    PLACE_IN_MODULE = 0,
    PLACE_IN_KERNEL = 1,
    PLACE_KERNEL_NAME = 2, /* the id of the function's name */
    PLACE_FRAMES = 3,      /* the id of a frame that has its name, as have its callers */
};

static const enum space_change_kind CHANGE_KINDS[] = {CHANGE_FORK, CHANGE_EXEC, CHANGE_READ,
                                                      CHANGE_MAP};

static struct label boot_id(void)
{
    struct label id = {0};
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (file && !fgets(id.text, sizeof id.text, file))
        *id.text = '\0';
    if (file)
        fclose(file);
    return id;
}

struct encoder {
    struct recorded_facts facts;
    struct facts_written *written;
    struct buffer *part;
    struct buffer record; /* the one that is being made */
};

static void put_numbers(struct encoder *encoder, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        part_put_number(&encoder->record, numbers[i]);
}

#define PUT_NUMBERS(encoder, ...)                                                                  \
    put_numbers(encoder, (const uint64_t[]){__VA_ARGS__},                                          \
                COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

static void end_record(struct encoder *encoder, enum record_tag tag)
{
    part_put_number(encoder->part, tag);
    part_put_bytes(encoder->part, encoder->record.items, encoder->record.count);
    encoder->record.count = 0;
}

static void put_text_record(struct encoder *encoder, enum record_tag tag, const char *text)
{
    part_put_text(&encoder->record, text);
    end_record(encoder, tag);
}

static void put_names_and_frames(struct encoder *encoder)
{
    const struct trace *trace = encoder->facts.trace;
    struct facts_written *written = encoder->written;
    while (written->names < trace->names.texts.count)
        put_text_record(encoder, TAG_NAME, trace->names.texts.items[written->names++]);
    while (written->frames < trace->stacks.frames.count) {
        const struct frame *frame = &trace->stacks.frames.items[written->frames++];
        PUT_NUMBERS(encoder, frame->caller, frame->function, frame->module, frame->file,
                    frame->line, frame->in_kernel);
        end_record(encoder, TAG_FRAME);
    }
}

/* A module is told again once its file is open, since only then is its build id known. */
static void put_modules(struct encoder *encoder)
{
    const struct spaces *spaces = &encoder->facts.symbols->spaces;
    struct facts_written *written = encoder->written;
    for (size_t i = 0; i < spaces->modules.count; i++) {
        const bool is_open = spaces->modules.items[i]->elf != NULL;
        if (i == written->modules.count)
            VEC_PUSH(&written->modules, is_open);
        else if (is_open && !written->modules.items[i])
            written->modules.items[i] = true;
        else
            continue;
        const struct module_origin origin = module_lasting_origin(spaces->modules.items[i]);
        PUT_NUMBERS(encoder, i + 1);
        part_put_text(&encoder->record, origin.path);
        PUT_NUMBERS(encoder, (uint32_t)origin.pid, origin.start, origin.end, origin.inode,
                    origin.generation, (uint64_t)origin.traced_at);
        part_put_bytes(&encoder->record, origin.build_id, BUILD_ID_BYTES);
        end_record(encoder, TAG_MODULE);
    }
}

static void put_space_changes(struct encoder *encoder)
{
    struct space_changes changes = spaces_take_changes(&encoder->facts.symbols->spaces);
    VEC_EACH (change, &changes) {
        size_t code = 0;
        while (CHANGE_KINDS[code] != change->kind)
            code++;
        PUT_NUMBERS(encoder, (uint32_t)change->pid, (uint64_t)MAX(change->time, 0), code,
                    (uint32_t)change->parent, change->module, change->start, change->end,
                    change->offset);
        end_record(encoder, TAG_SPACE_CHANGE);
    }
    VEC_FREE(&changes);
}

static enum raw_place place_of(struct location location)
{
    switch (location.module) {
    case MODULE_KERNEL:
        return PLACE_IN_KERNEL;
    case MODULE_KERNEL_NAMES:
        return PLACE_KERNEL_NAME;
    case MODULE_KNOWN:
        return PLACE_FRAMES;
    default:
        return PLACE_IN_MODULE;
    }
}

static void put_raw_frames(struct encoder *encoder)
{
    struct symbols *symbols = encoder->facts.symbols;
    while (encoder->written->raw_frames < symbols->raw.count) {
        const struct raw_frame *raw = &symbols->raw.items[encoder->written->raw_frames++];
        const struct location location =
            symbols_lasting_location(symbols, encoder->facts.trace, raw->location);
        const enum raw_place place = place_of(location);
        put_names_and_frames(encoder);
        PUT_NUMBERS(encoder, raw->caller, place, place == PLACE_IN_MODULE ? location.module : 0,
                    location.address, raw->returning);
        end_record(encoder, TAG_RAW_FRAME);
    }
}

static void put_counters(struct encoder *encoder)
{
    const int64_t *counters = encoder->facts.trace->counters;
    for (enum counter i = 0; i < COUNTER_COUNT; i++) {
        if (counters[i] == encoder->written->counters[i])
            continue;
        encoder->written->counters[i] = counters[i];
        part_put_text(&encoder->record, COUNTER_NAMES[i]);
        PUT_NUMBERS(encoder, (uint64_t)counters[i]);
        end_record(encoder, TAG_COUNTER);
    }
}

void facts_encode(struct recorded_facts facts, struct facts_written *written, struct buffer *part)
{
    struct encoder encoder = {facts, written, part, {0}};
    if (!written->has_begun && facts.symbols->own_kernel)
        put_text_record(&encoder, TAG_BOOT, boot_id().text);
    written->has_begun = true;
    const char *hidden_module = facts.symbols->hidden_module.text;
    if (*hidden_module && !written->has_hidden_module)
        put_text_record(&encoder, TAG_HIDDEN_MODULE, hidden_module);
    written->has_hidden_module = *hidden_module;
    put_counters(&encoder);
    put_names_and_frames(&encoder);
    put_modules(&encoder);
    put_space_changes(&encoder);
    put_raw_frames(&encoder);
    VEC_FREE(&encoder.record);
}

void facts_encode_counters(struct recorded_facts facts, struct facts_written *written,
                           struct buffer *part)
{
    struct encoder encoder = {facts, written, part, {0}};
    put_counters(&encoder);
    VEC_FREE(&encoder.record);
}

void facts_written_free(struct facts_written *written)
{
    VEC_FREE(&written->modules);
}

/* Ids are given by counting, so a name that is empty or repeated would shift all the later ones. */
static void get_name(struct part_cursor *record, struct recorded_facts facts)
{
    struct names *names = &facts.trace->names;
    const size_t next_id = names->texts.count + 1;
    if (names_intern(names, part_get_text(record)) != next_id)
        record->failed = true;
}

static void get_frame(struct part_cursor *record, struct recorded_facts facts)
{
    struct stacks *stacks = &facts.trace->stacks;
    const size_t names = facts.trace->names.texts.count;
    const size_t next_id = stacks->frames.count + 1;
    struct frame frame = {0};
    frame.caller = (stack_id)part_get_up_to(record, stacks->frames.count);
    frame.function = (name_id)part_get_up_to(record, names);
    frame.module = (name_id)part_get_up_to(record, names);
    frame.file = (name_id)part_get_up_to(record, names);
    frame.line = (uint32_t)part_get_up_to(record, UINT32_MAX);
    frame.in_kernel = part_get_up_to(record, true);
    if (!record->failed && stacks_add(stacks, &frame) != next_id)
        record->failed = true;
}

static struct location get_location(struct part_cursor *record, struct recorded_facts facts)
{
    const enum raw_place place = part_get_up_to(record, PLACE_FRAMES);
    const uint32_t module = (uint32_t)part_get_up_to(
        record, MIN(facts.symbols->spaces.modules.count, MODULE_PERF_MAPS - 1));
    switch (place) {
    case PLACE_IN_KERNEL:
        return (struct location){MODULE_KERNEL, part_get_number(record)};
    case PLACE_KERNEL_NAME:
        return (struct location){MODULE_KERNEL_NAMES,
                                 part_get_up_to(record, facts.trace->names.texts.count)};
    case PLACE_FRAMES:
        return (struct location){MODULE_KNOWN,
                                 part_get_up_to(record, facts.trace->stacks.frames.count)};
    case PLACE_IN_MODULE:
        break;
    }
    record->failed |= module == 0;
    return (struct location){module, part_get_number(record)};
}

static void get_raw_frame(struct part_cursor *record, struct recorded_facts facts)
{
    struct raw_frame raw = {0};
    raw.caller = (stack_id)part_get_up_to(record, facts.symbols->raw.count);
    raw.location = get_location(record, facts);
    raw.returning = part_get_up_to(record, true);
    record->failed |= facts.symbols->raw.count >= RAW_FRAMES_MAX;
    if (!record->failed)
        VEC_PUSH(&facts.symbols->raw, raw);
}

static void get_module(struct part_cursor *record, struct recorded_facts facts)
{
    struct spaces *spaces = &facts.symbols->spaces;
    const uint32_t id = (uint32_t)part_get_up_to(record, spaces->modules.count + 1);
    struct module_origin origin = {0};
    origin.path = part_get_text(record);
    origin.pid = (int32_t)part_get_up_to(record, INT32_MAX);
    origin.start = part_get_number(record);
    origin.end = part_get_number(record);
    origin.inode = part_get_number(record);
    origin.generation = part_get_number(record);
    origin.traced_at = (time_t)part_get_up_to(record, INT64_MAX);
    const struct part_cursor build_id = part_get_bytes(record);
    record->failed |= id == 0 || build_id.end - build_id.at != BUILD_ID_BYTES;
    if (record->failed)
        return;
    memcpy(origin.build_id, build_id.at, BUILD_ID_BYTES);
    spaces_set_module(spaces, id, &origin);
}

static void get_space_change(struct part_cursor *record, struct recorded_facts facts)
{
    struct spaces *spaces = &facts.symbols->spaces;
    struct space_change change = {0};
    change.pid = (int32_t)part_get_up_to(record, UINT32_MAX);
    change.time = (nanos)part_get_up_to(record, NANOS_MAX);
    change.kind = CHANGE_KINDS[part_get_up_to(record, COUNT_OF(CHANGE_KINDS) - 1)];
    change.parent = (int32_t)part_get_up_to(record, UINT32_MAX);
    change.module = (uint32_t)part_get_up_to(record, spaces->modules.count);
    change.start = part_get_number(record);
    change.end = part_get_number(record);
    change.offset = part_get_number(record);
    record->failed |= change.kind == CHANGE_MAP && change.module == 0;
    if (!record->failed)
        spaces_add_change(spaces, &change);
}

static void get_counter(struct part_cursor *record, struct recorded_facts facts)
{
    const char *name = part_get_text(record);
    const int64_t value = (int64_t)part_get_number(record);
    if (!record->failed)
        trace_load_counter(facts.trace, name, value);
}

/* Each boot puts the kernel at another address. */
static void get_boot(struct part_cursor *record, struct recorded_facts facts)
{
    const char *id = part_get_text(record);
    facts.symbols->own_kernel = *id && strcmp(id, boot_id().text) == 0;
}

static void get_hidden_module(struct part_cursor *record, struct recorded_facts facts)
{
    facts.symbols->hidden_module = label("%s", part_get_text(record));
}

static void (*const DECODERS[])(struct part_cursor *record, struct recorded_facts facts) = {
    [TAG_NAME] = get_name,
    [TAG_FRAME] = get_frame,
    [TAG_RAW_FRAME] = get_raw_frame,
    [TAG_MODULE] = get_module,
    [TAG_SPACE_CHANGE] = get_space_change,
    [TAG_COUNTER] = get_counter,
    [TAG_BOOT] = get_boot,
    [TAG_HIDDEN_MODULE] = get_hidden_module,
};

void facts_decode(struct part_cursor *cursor, struct recorded_facts facts)
{
    while (part_has_more(cursor)) {
        const uint64_t tag = part_get_number(cursor);
        struct part_cursor record = part_get_bytes(cursor);
        const bool is_known = tag < COUNT_OF(DECODERS) && DECODERS[tag];
        if (is_known && !record.failed)
            DECODERS[tag](&record, facts);
        cursor->failed |= record.failed;
    }
}
