#include "importers/tracepoints.h"

#include <ctype.h>
#include <string.h>

#include "importers/marker.h"

#define FLAG_HARDIRQ 0x08
#define FLAG_SOFTIRQ 0x10
#define FIELDS_MAX 7
#define COMMS_KEPT 1024

struct field {
    uint16_t offset, size; /* both 0 if this kernel lacks it */
    bool elsewhere;        /* it holds the place of a string */
};

struct record {
    struct tracepoints *tracepoints;
    const struct format *format;
    const uint8_t *bytes;
    size_t size;
};

typedef bool decoder(const struct record *record, struct event *event);

struct format {
    decoder *decode; /* NULL if it is of no use */
    enum event_kind kind;
    size_t least_size;
    struct field flags, tid, fields[FIELDS_MAX];
    name_id call;
    enum call_family family;
};

/* The name that a task last had, which is quicker to compare than to look up. */
struct comm {
    uint8_t bytes[16];
    name_id name;
};

struct tracepoints {
    struct tep_handle *tep;
    struct trace *trace;
    bool swapped;
    bool shifted_states;
    struct map leavings; /* by prev_state; each plus 1 */
    struct call_namer calls;
    struct comm comms[COMMS_KEPT];
    struct format *formats[UINT16_MAX + 1];
};

static inline int64_t number_at(const struct record *record, size_t offset, size_t size)
{
    const bool swapped = record->tracepoints->swapped;
    uint64_t wide = 0;
    uint32_t word = 0;
    uint16_t half = 0;
    switch (size) {
    case sizeof wide:
        memcpy(&wide, record->bytes + offset, sizeof wide);
        return (int64_t)(swapped ? __builtin_bswap64(wide) : wide);
    case sizeof word:
        memcpy(&word, record->bytes + offset, sizeof word);
        return (int32_t)(swapped ? __builtin_bswap32(word) : word);
    case sizeof half:
        memcpy(&half, record->bytes + offset, sizeof half);
        return (int16_t)(swapped ? __builtin_bswap16(half) : half);
    default:
        return size == 1 ? record->bytes[offset] : 0;
    }
}

static inline int64_t number(const struct record *record, size_t field)
{
    return number_at(record, record->format->fields[field].offset,
                     record->format->fields[field].size);
}

static const char *text(const struct record *record, size_t field, size_t *length)
{
    const struct field *place = &record->format->fields[field];
    size_t offset = place->offset;
    *length = place->size ? place->size : offset ? record->size : 0;
    if (place->elsewhere) {
        offset = (uint16_t)number(record, field);
        *length = (uint32_t)number(record, field) >> 16;
    }
    offset = MIN(offset, record->size);
    *length = MIN(*length, record->size - offset);
    return (const char *)record->bytes + offset;
}

static name_id name(const struct record *record, size_t field)
{
    size_t length = 0;
    const char *start = text(record, field, &length);
    return names_add(&record->tracepoints->trace->names, start, length);
}

static inline struct task_ref task(const struct record *record, size_t first)
{
    const int32_t tid = (int32_t)number(record, first + 1);
    const struct field *place = &record->format->fields[first];
    struct comm *known = &record->tracepoints->comms[(uint32_t)tid % COMMS_KEPT];
    const uint8_t *bytes = record->bytes + place->offset;
    if (place->size != sizeof known->bytes)
        return (struct task_ref){tid, name(record, first), (int16_t)number(record, first + 2)};
    if (memcmp(known->bytes, bytes, sizeof known->bytes) != 0) {
        memcpy(known->bytes, bytes, sizeof known->bytes);
        known->name = name(record, first);
    }
    return (struct task_ref){tid, known->name, (int16_t)number(record, first + 2)};
}

/* Kernels number states differently, but each one's format knows its letters. */
static struct label state_letters(const struct record *record)
{
    const struct field *state = &record->format->fields[6];
    uint8_t *bytes = mem_alloc(record->size, 1); /* with no names, which could imitate the key */
    memcpy(bytes, record->bytes, sizeof(uint16_t));
    memcpy(bytes + state->offset, record->bytes + state->offset, state->size);
    struct trace_seq text;
    trace_seq_init(&text);
    tep_print_event(record->tracepoints->tep, &text,
                    &(struct tep_record){.data = bytes, .size = (int)record->size}, "%s",
                    TEP_PRINT_INFO);
    trace_seq_terminate(&text);
    const char *at = strstr(text.buffer, " prev_state=");
    const struct label letters = label("%s", at ? at + strlen(" prev_state=") : "");
    trace_seq_destroy(&text);
    free(bytes);
    return letters;
}

static enum leaving leaving_of(const struct record *record, bool idle)
{
    struct tracepoints *tracepoints = record->tracepoints;
    const uint64_t state = (uint64_t)number(record, 6);
    uint32_t known = map_get(&tracepoints->leavings, 0, state);
    if (!known) {
        const struct label letters = state_letters(record);
        known = 1U + (isalpha((unsigned char)*letters.text)
                          ? kernel_state_letters(letters.text, tracepoints->shifted_states)
                          : kernel_state_number(state));
        map_put(&tracepoints->leavings, 0, state, known);
    }
    /* The idle task never sleeps. */
    if (idle && known - 1 == LEAVING_ASLEEP && state == 1 && !tracepoints->shifted_states) {
        tracepoints->shifted_states = true;
        map_free(&tracepoints->leavings);
    }
    return (enum leaving)(known - 1);
}

static bool decode_switch(const struct record *record, struct event *event)
{
    event->sched_switch.prev = task(record, 0);
    event->sched_switch.next = task(record, 3);
    event->sched_switch.leaving = leaving_of(record, event->sched_switch.prev.tid == TID_IDLE);
    return event->sched_switch.prev.tid >= 0 && event->sched_switch.next.tid >= 0;
}

static bool decode_task(const struct record *record, struct event *event)
{
    event->task.ref = task(record, 0);
    event->task.old_tid = (int32_t)number(record, 3);
    if (record->format->fields[4].size)
        event->task.fork = kernel_fork_kind((uint64_t)number(record, 4));
    return true;
}

static bool decode_irq(const struct record *record, struct event *event)
{
    event->irq.source =
        kernel_irq_source(names_text(&record->tracepoints->trace->names, name(record, 0)));
    return true;
}

static bool decode_softirq(const struct record *record, struct event *event)
{
    event->irq.source = kernel_softirq_source((uint64_t)number(record, 0));
    event->irq.soft = true;
    return true;
}

static bool decode_timer(const struct record *record, struct event *event)
{
    (void)record;
    event->irq.source = WAKE_TIMER;
    return true;
}

static bool decode_marker(const struct record *record, struct event *event)
{
    size_t length = 0;
    const char *start = text(record, 0, &length);
    return marker_parse(&record->tracepoints->trace->names, start, length, event);
}

/* Only numbers are read: some kernels append the bytes that the call was given. */
static bool decode_call(const struct record *record, struct event *event)
{
    struct tracepoints *tracepoints = record->tracepoints;
    const struct format *format = record->format;
    const bool raw = !format->call;
    event->call.name = format->call;
    event->call.family = format->family;
    if (raw)
        kernel_call_numbered(&tracepoints->calls, &tracepoints->trace->names, number(record, 1),
                             event);
    if (event->kind == EVENT_RETURN) {
        event->call.result = number(record, 0);
        return true;
    }
    uint64_t arguments[CALL_ARGUMENTS] = {0};
    for (size_t i = 0; i < 4; i++) {
        const size_t size = raw ? format->fields[0].size / CALL_ARGUMENTS : format->fields[i].size;
        const int64_t value =
            raw ? number_at(record, format->fields[0].offset + i * size, size) : number(record, i);
        arguments[i] = size == sizeof(uint32_t) ? (uint32_t)value : (uint64_t)value;
    }
    kernel_call_arguments(&tracepoints->trace->names, arguments, event);
    return true;
}

static const struct known {
    const char *name;
    enum event_kind kind;
    decoder *decode;
    const char *fields[FIELDS_MAX];
} KNOWN[] = {
    {"sched_switch",
     EVENT_SWITCH,
     decode_switch,
     {"prev_comm", "prev_pid", "prev_prio", "next_comm", "next_pid", "next_prio", "prev_state"}},
    {"sched_waking", EVENT_WAKING, decode_task, {"comm", "pid", "prio"}},
    {"sched_wakeup", EVENT_WAKEUP, decode_task, {"comm", "pid", "prio"}},
    {"sched_wakeup_new", EVENT_WAKEUP_NEW, decode_task, {"comm", "pid", "prio"}},
    {"sched_process_exit", EVENT_EXIT, decode_task, {"comm", "pid"}},
    {"sched_process_fork", EVENT_FORK, decode_task, {"child_comm", "child_pid"}},
    {"sched_process_exec", EVENT_EXEC, decode_task, {NULL, "pid", NULL, "old_pid"}},
    {"task_newtask", EVENT_FORK, decode_task, {"comm", "pid", NULL, NULL, "clone_flags"}},
    {"task_rename", EVENT_RENAME, decode_task, {"newcomm", "pid"}},
    {"irq_handler_entry", EVENT_IRQ_ENTER, decode_irq, {"name"}},
    {"irq_handler_exit", EVENT_IRQ_LEAVE, decode_irq, {NULL}},
    {"softirq_entry", EVENT_IRQ_ENTER, decode_softirq, {"vec"}},
    {"softirq_exit", EVENT_IRQ_LEAVE, decode_softirq, {"vec"}},
    {"local_timer_entry", EVENT_IRQ_ENTER, decode_timer, {NULL}},
    {"local_timer_exit", EVENT_IRQ_LEAVE, decode_timer, {NULL}},
    {"hrtimer_expire_entry", EVENT_IRQ_ENTER, decode_timer, {NULL}},
    {"hrtimer_expire_exit", EVENT_IRQ_LEAVE, decode_timer, {NULL}},
    {"sys_enter", EVENT_CALL, decode_call, {"args", "id"}},
    {"sys_exit", EVENT_RETURN, decode_call, {"ret", "id"}},
    {"print", EVENT_SPAN, decode_marker, {"buf"}},
};

static struct field field_of(const struct tep_format_field *field, struct format *format)
{
    if (!field || field->offset < 0 || field->size < 0 || field->offset > INT16_MAX ||
        field->size > INT16_MAX)
        return (struct field){0};
    format->least_size = MAX(format->least_size, (size_t)(field->offset + field->size));
    return (struct field){(uint16_t)field->offset, (uint16_t)field->size,
                          field->flags & TEP_FIELD_IS_DYNAMIC};
}

static void describe_call(struct tracepoints *tracepoints, struct tep_event *described,
                          struct format *format)
{
    const bool entering = strncmp(described->name, "sys_enter_", strlen("sys_enter_")) == 0;
    if (!entering && strncmp(described->name, "sys_exit_", strlen("sys_exit_")) != 0)
        return;
    const char *call = strchr(described->name + strlen("sys_"), '_') + 1;
    format->decode = *call ? decode_call : NULL;
    format->kind = entering ? EVENT_CALL : EVENT_RETURN;
    format->call = names_intern(&tracepoints->trace->names, call);
    format->family = call_by_name(call) ? call_by_name(call)->family : CALL_OTHER;
    /* The first is the call's number. */
    const struct tep_format_field *field = described->format.fields;
    for (size_t i = 0; i < 4 && field && (field = field->next); i++)
        format->fields[i] = field_of(field, format);
}

static const struct format *describe(struct tracepoints *tracepoints, uint16_t id)
{
    struct format *format = tracepoints->formats[id] = mem_alloc(1, sizeof *format);
    struct tep_event *described = tep_find_event(tracepoints->tep, id);
    if (!described)
        return format;
    format->flags = field_of(tep_find_common_field(described, "common_flags"), format);
    format->tid = field_of(tep_find_common_field(described, "common_pid"), format);
    describe_call(tracepoints, described, format);
    for (const struct known *known = KNOWN; known < KNOWN + COUNT_OF(KNOWN); known++) {
        if (strcmp(known->name, described->name) != 0)
            continue;
        format->decode = known->decode;
        format->kind = known->kind;
        for (size_t i = 0; i < FIELDS_MAX; i++)
            if (known->fields[i])
                format->fields[i] = field_of(tep_find_field(described, known->fields[i]), format);
    }
    return format;
}

bool tracepoints_decode(struct tracepoints *tracepoints, const uint8_t *bytes, size_t size,
                        struct event *event)
{
    struct record record = {tracepoints, NULL, bytes, size};
    if (size < sizeof(uint16_t))
        return false;
    const uint16_t id = (uint16_t)number_at(&record, 0, sizeof id);
    const struct format *format = tracepoints->formats[id];
    record.format = format = format ? format : describe(tracepoints, id);
    tracepoints->trace->counters[COUNTER_EVENTS]++;
    if (!format->decode || size < format->least_size)
        return false;
    const int64_t flags = number_at(&record, format->flags.offset, format->flags.size);
    event->context = flags & FLAG_HARDIRQ   ? CONTEXT_HARDIRQ
                     : flags & FLAG_SOFTIRQ ? CONTEXT_SOFTIRQ
                                            : CONTEXT_TASK;
    event->tid = (int32_t)number_at(&record, format->tid.offset, format->tid.size);
    event->kind = format->kind;
    return format->decode(&record, event);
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
    tracepoints->swapped = tep_is_file_bigendian(formats) != tep_is_bigendian();
    tracepoints->calls.abi = abi;
    return tracepoints;
}

void tracepoints_free(struct tracepoints *tracepoints)
{
    for (size_t id = 0; tracepoints && id < COUNT_OF(tracepoints->formats); id++)
        free(tracepoints->formats[id]);
    if (tracepoints)
        map_free(&tracepoints->leavings);
    free(tracepoints);
}
