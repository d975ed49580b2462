#include "importers/perfetto/payloads.h"

#include <endian.h>

#include "importers/marker.h"
#include "importers/perfetto/numbers.h"

#define MARKER_TEXT 2
#define RAW_CALL_NUMBER 1
#define RAW_CALL_ARGUMENT 2
#define RAW_CALL_RESULT 2
/* Longer strings are cut. None but a marker is of use beyond that. */
#define STRING_BYTES_MAX 128

/* A payload's fields, each at the index that its row or its call gives it. */
struct record {
    struct field_place places[FIELDS_MAX];
    uint64_t numbers[FIELDS_MAX];
    uint32_t present; /* a bit for each */
    size_t size;
    uint8_t bytes[sizeof(uint64_t) + FIELDS_MAX * (STRING_BYTES_MAX + 1)];
};

static void record_begin(struct record *record)
{
    memset(record->places, 0, sizeof record->places);
    memset(record->numbers, 0, CALL_ARGUMENTS * sizeof *record->numbers);
    record->present = 0;
    /* Offset 0 stands for a field that is absent. */
    record->size = sizeof(uint64_t);
    memset(record->bytes, 0, record->size);
}

static void record_put(struct record *record, size_t index, const void *bytes, size_t size)
{
    record->places[index] = (struct field_place){(uint16_t)record->size, (uint16_t)size, false};
    memcpy(record->bytes + record->size, bytes, size);
    record->size += size;
}

static void record_put_string(struct record *record, size_t index, const void *text, size_t length)
{
    record_put(record, index, text, MIN(length, STRING_BYTES_MAX));
    record->bytes[record->size++] = '\0';
    record->places[index].size++;
}

/* Perfetto takes the four bytes of an IPv4 address for a number. */
static bool is_ipv4_address(const char *name)
{
    return strcmp(name, "saddr") == 0 || strcmp(name, "daddr") == 0 || strcmp(name, "dst") == 0;
}

static void add_to_row(const struct payload_decoder *decoder, const struct tracepoint *row,
                       size_t index, const struct wire_field *field, struct record *record)
{
    const struct survey *survey = decoder->survey;
    const char *name = row->fields[index].name;
    const uint32_t address = htole32((uint32_t)field->value);
    if (field->bytes.at) {
        record_put_string(record, index, field->bytes.at, field->bytes.size);
    } else if (row->kind == EVENT_BLOCKED && strcmp(name, "caller") == 0) {
        const char *symbol = names_text(
            &survey->symbol_names, map_get(&survey->symbols, decoder->symbol_table, field->value));
        record_put_string(record, index, symbol, strlen(symbol));
    } else if (!event_is_scheduling(row->kind) && is_ipv4_address(name)) {
        record_put(record, index, &address, sizeof address);
    } else {
        record_put(record, index, &field->value, sizeof field->value);
    }
}

/* Of a field that comes twice, the first counts. */
static void add_field(const struct payload_decoder *decoder, const struct schema *schema,
                      const struct wire_field *field, struct record *record)
{
    const size_t place = field->number < SCHEMA_NUMBER_LIMIT ? schema->places[field->number] : 0;
    if (!place || record->present >> (place - 1) & 1)
        return;
    record->present |= 1U << (place - 1);
    if (schema->row)
        add_to_row(decoder, schema->row, place - 1, field, record);
    else
        record->numbers[place - 1] = field->value;
}

static enum verdict decode_record(struct payload_decoder *decoder, const struct schema *schema,
                                  const struct record *record, struct event *event)
{
    if (schema->row) {
        struct fields fields = {decoder->names, record->bytes, record->size, record->places,
                                .memo = &decoder->memo};
        event->kind = schema->row->kind;
        return schema->row->decode(&fields, event);
    }
    if (schema->form != FORM_ENTER && schema->form != FORM_EXIT)
        return VERDICT_IGNORED;
    kernel_call_named(&decoder->calls, decoder->names, names_intern(decoder->names, schema->call),
                      event);
    event->kind = schema->form == FORM_ENTER ? EVENT_CALL : EVENT_RETURN;
    if (schema->form == FORM_ENTER)
        kernel_call_arguments(decoder->names, record->numbers, event);
    else
        event->call.result = (int64_t)record->numbers[0];
    return VERDICT_EVENT;
}

static enum verdict decode_described(struct payload_decoder *decoder, const struct schema *schema,
                                     struct wire_message *message, struct event *event)
{
    struct record record;
    struct wire_field field;
    record_begin(&record);
    while (wire_next(message, &field))
        add_field(decoder, schema, &field, &record);
    return message->damaged ? VERDICT_UNREADABLE : decode_record(decoder, schema, &record, event);
}

/* Its fields have names and no numbers, so they are numbered as they come. */
static enum verdict decode_generic(struct payload_decoder *decoder, struct wire_bytes payload,
                                   struct event *event)
{
    struct wire_message message = wire_open(payload);
    struct wire_field pair;
    struct schema schema;
    struct record record;
    schema_begin(&schema, wire_find(payload, GENERIC_NAME).bytes);
    record_begin(&record);
    for (uint32_t number = 1; schema.form != FORM_UNUSED && wire_next(&message, &pair);) {
        if (pair.number != GENERIC_FIELD)
            continue;
        struct wire_message parts = wire_open(pair.bytes);
        struct wire_field value = {0};
        for (struct wire_field part; wire_next(&parts, &part);) {
            if (part.number == GENERIC_FIELD_NAME)
                schema_add_field(&schema, number, part.bytes);
            else
                value = part;
        }
        value.number = number++;
        add_field(decoder, &schema, &value, &record);
    }
    return message.damaged ? VERDICT_UNREADABLE : decode_record(decoder, &schema, &record, event);
}

/* Returns how many there now are. They may be packed, or each a field of its own. */
static size_t add_arguments(const struct wire_field *field, uint64_t *arguments, size_t count)
{
    if (!field->bytes.at && count < CALL_ARGUMENTS)
        arguments[count++] = field->value;
    if (!field->bytes.at)
        return count;
    struct wire_message packed = wire_open(field->bytes);
    while (count < CALL_ARGUMENTS && wire_next_packed(&packed, &arguments[count]))
        count++;
    return count;
}

/* Early versions of Perfetto left the arguments out. */
static enum verdict decode_raw_call(struct payload_decoder *decoder, bool enters,
                                    struct wire_message *message, struct event *event)
{
    uint64_t arguments[CALL_ARGUMENTS] = {0};
    size_t count = 0;
    int64_t number = 0;
    for (struct wire_field field; wire_next(message, &field);) {
        if (field.number == RAW_CALL_NUMBER)
            number = (int64_t)field.value;
        else if (enters && field.number == RAW_CALL_ARGUMENT)
            count = add_arguments(&field, arguments, count);
        else if (field.number == RAW_CALL_RESULT)
            event->call.result = (int64_t)field.value;
    }
    event->kind = enters ? EVENT_CALL : EVENT_RETURN;
    kernel_call_numbered(&decoder->calls, decoder->names, number, event);
    event->call.lacks_arguments = enters && !count;
    if (count)
        kernel_call_arguments(decoder->names, arguments, event);
    if (count && decoder->votes)
        abi_vote(decoder->votes, number, arguments);
    return event_if(!message->damaged);
}

enum verdict payload_decode(struct payload_decoder *decoder, const struct wire_field *payload,
                            struct event *event)
{
    if (payload->number == FTRACE_GENERIC)
        return decode_generic(decoder, payload->bytes, event);
    const struct schema *schema = schemas_find(&decoder->survey->schemas, payload->number);
    if (!schema)
        return VERDICT_IGNORED;
    if (schema->form == FORM_MARKER) {
        const struct wire_bytes text = wire_find(payload->bytes, MARKER_TEXT).bytes;
        return text.size && marker_parse(decoder->names, (const char *)text.at, text.size, event)
                   ? VERDICT_EVENT
                   : VERDICT_IGNORED;
    }
    struct wire_message message = wire_open(payload->bytes);
    if (schema->form == FORM_RAW_ENTER || schema->form == FORM_RAW_EXIT)
        return decode_raw_call(decoder, schema->form == FORM_RAW_ENTER, &message, event);
    return decode_described(decoder, schema, &message, event);
}

void payload_decoder_free(struct payload_decoder *decoder)
{
    call_namer_free(&decoder->calls);
    map_free(&decoder->memo.drop_reasons);
}
