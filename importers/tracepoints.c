#include "importers/tracepoints.h"

#include "importers/marker.h"
#include "importers/tracepoints/scheduler.h"
#include "importers/tracepoints/table.h"

#define ARGUMENTS_READ 4

/* One kind of record, as this trace's kernel lays it out. */
struct format {
    tracepoint_decoder *decode; /* NULL for a system call, and for a record that is of no use */
    enum event_kind kind;
    size_t least_size;
    struct field_place flags, tid, fields[FIELDS_MAX];
    bool is_call;
    struct call_identity call; /* with no name if each record has the call's number */
};

struct tracepoints {
    struct tep_handle *tep;
    struct trace *trace;
    struct fields fields; /* of the record that is being decoded */
    struct call_namer calls;
    struct scheduler_memo memo;
    struct format *formats[UINT16_MAX + 1];
};

static enum verdict decode_marker(struct fields *fields, struct event *event)
{
    size_t length = 0;
    const char *start = fields_bytes(fields, 0, &length);
    return marker_parse(fields->names, start, length, event) ? VERDICT_EVENT : VERDICT_IGNORED;
}

/* These are not in the table: nothing enables them by name, and text spells them in other ways. */
static const struct tracepoint BINARY_ONLY[] = {
    {"ftrace", "print", EVENT_SPAN, .decode = decode_marker, .fields = {{.name = "buf"}}},
    {"raw_syscalls", "sys_enter", EVENT_CALL, .fields = {{.name = "args"}, {.name = "id"}}},
    {"raw_syscalls", "sys_exit", EVENT_RETURN, .fields = {{.name = "ret"}, {.name = "id"}}},
};

/* Only numbers are read: some kernels append the bytes that the call was given. */
static void decode_call(struct tracepoints *tracepoints, const struct format *format,
                        struct event *event)
{
    const struct fields *fields = &tracepoints->fields;
    const bool raw = !format->call.name;
    event_identify_call(event, format->call);
    if (raw)
        kernel_call_numbered(&tracepoints->calls, fields->names, fields_number(fields, 1), event);
    if (event->kind == EVENT_RETURN) {
        event->call.result = fields_number(fields, 0);
        return;
    }
    uint64_t arguments[CALL_ARGUMENTS] = {0};
    for (size_t i = 0; i < ARGUMENTS_READ; i++) {
        const size_t size = raw ? format->fields[0].size / CALL_ARGUMENTS : format->fields[i].size;
        const size_t offset = raw ? format->fields[0].offset + i * size : format->fields[i].offset;
        const int64_t value = fields_number_at(fields, offset, size);
        arguments[i] = size == sizeof(uint32_t) ? (uint32_t)value : (uint64_t)value;
    }
    kernel_call_arguments(fields->names, arguments, event);
}

static struct field_place place_of(const struct tep_format_field *field, struct format *format)
{
    if (!field || field->offset < 0 || field->size < 0 || field->offset > INT16_MAX ||
        field->size > INT16_MAX)
        return (struct field_place){0};
    format->least_size = MAX(format->least_size, (size_t)(field->offset + field->size));
    return (struct field_place){(uint16_t)field->offset, (uint16_t)field->size,
                                field->flags & TEP_FIELD_IS_DYNAMIC};
}

static void describe_call(struct tracepoints *tracepoints, struct tep_event *described,
                          struct format *format)
{
    const bool entering = strncmp(described->name, "sys_enter_", strlen("sys_enter_")) == 0;
    if (!entering && strncmp(described->name, "sys_exit_", strlen("sys_exit_")) != 0)
        return;
    const char *call = strchr(described->name + strlen("sys_"), '_') + 1;
    format->is_call = *call != '\0';
    format->kind = entering ? EVENT_CALL : EVENT_RETURN;
    format->call = kernel_call_identity(&tracepoints->trace->names, call);
    /* The first is the call's number. */
    const struct tep_format_field *field = described->format.fields;
    for (size_t i = 0; i < ARGUMENTS_READ && field && (field = field->next); i++)
        format->fields[i] = place_of(field, format);
}

static const struct tracepoint *row_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(BINARY_ONLY); i++)
        if (strcmp(BINARY_ONLY[i].name, name) == 0)
            return &BINARY_ONLY[i];
    return tracepoint_named(name, strlen(name));
}

static const struct format *describe(struct tracepoints *tracepoints, uint16_t id)
{
    struct format *format = tracepoints->formats[id] = mem_alloc(1, sizeof *format);
    struct tep_event *described = tep_find_event(tracepoints->tep, id);
    if (!described)
        return format;
    format->flags = place_of(tep_find_common_field(described, "common_flags"), format);
    format->tid = place_of(tep_find_common_field(described, "common_pid"), format);
    describe_call(tracepoints, described, format);
    const struct tracepoint *row = row_named(described->name);
    if (!row)
        return format;
    format->decode = row->decode;
    format->is_call = !row->decode;
    format->kind = row->kind;
    for (size_t i = 0; i < FIELDS_MAX; i++)
        if (row->fields[i].name)
            format->fields[i] = place_of(tep_find_field(described, row->fields[i].name), format);
    return format;
}

bool tracepoints_decode(struct tracepoints *tracepoints, const uint8_t *record, size_t size,
                        struct event *event)
{
    struct fields *fields = &tracepoints->fields;
    if (size < sizeof(uint16_t))
        return false;
    fields->bytes = record;
    fields->size = size;
    const uint16_t id = (uint16_t)fields_number_at(fields, 0, sizeof id);
    const struct format *format = tracepoints->formats[id];
    format = format ? format : describe(tracepoints, id);
    tracepoints->trace->counters[COUNTER_EVENTS]++;
    if ((!format->decode && !format->is_call) || size < format->least_size)
        return false;
    fields->places = format->fields;
    const int64_t flags = fields_number_at(fields, format->flags.offset, format->flags.size);
    event->context = kernel_context_of_flags((uint64_t)flags);
    event->tid = (int32_t)fields_number_at(fields, format->tid.offset, format->tid.size);
    event->kind = format->kind;
    if (format->decode)
        return format->decode(fields, event) == VERDICT_EVENT;
    decode_call(tracepoints, format, event);
    return true;
}

void tracepoints_decode_page(struct tracepoints *tracepoints, struct kbuffer *reader, void *page,
                             size_t size, uint16_t cpu, nanos *last, struct events *out)
{
    if (kbuffer_load_subbuffer(reader, page) != 0 ||
        (size_t)kbuffer_subbuffer_size(reader) + (size_t)kbuffer_start_of_data(reader) > size)
        return;
    const int missed = kbuffer_missed_events(reader);
    unsigned long long time = 0;
    const uint8_t *record = kbuffer_read_event(reader, &time);
    if (missed && record && time < NANOS_MAX) {
        struct event *loss = events_add(out, EVENT_LOST, *last, TID_UNKNOWN);
        loss->cpu = cpu;
        loss->lost.until = *last ? (nanos)time : 0;
        loss->lost.count = (uint64_t)MAX(missed, 0);
    }
    for (; record && time < NANOS_MAX; record = kbuffer_next_event(reader, &time)) {
        const size_t length = (size_t)kbuffer_event_size(reader);
        if (length > size || (size_t)(record - (uint8_t *)page) > size - length)
            break;
        struct event *event = events_add(out, EVENT_SWITCH, (nanos)time, TID_UNKNOWN);
        event->cpu = cpu;
        *last = (nanos)time;
        out->count -= !tracepoints_decode(tracepoints, record, length, event);
    }
}

struct tracepoints *tracepoints_new(struct tep_handle *formats, struct trace *trace,
                                    enum call_abi abi)
{
    struct tracepoints *tracepoints = mem_alloc(1, sizeof *tracepoints);
    tracepoints->tep = formats;
    tracepoints->trace = trace;
    tracepoints->memo.formats = formats;
    tracepoints->fields =
        (struct fields){.names = &trace->names,
                        .swapped = tep_is_file_bigendian(formats) != tep_is_bigendian(),
                        .memo = &tracepoints->memo};
    tracepoints->calls.abi = abi;
    trace->counters[COUNTER_UNKNOWN_ABI] = abi == ABI_UNKNOWN;
    return tracepoints;
}

void tracepoints_free(struct tracepoints *tracepoints)
{
    if (!tracepoints)
        return;
    for (size_t id = 0; id < COUNT_OF(tracepoints->formats); id++)
        free(tracepoints->formats[id]);
    map_free(&tracepoints->memo.leavings);
    map_free(&tracepoints->memo.drop_reasons);
    free(tracepoints);
}
