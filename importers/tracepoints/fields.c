#include "importers/tracepoints/fields.h"

#include <event-parse.h>

#include "importers/scan.h"

/* What follows "key=" or "key = ", where the key begins a word; or NULL. */
static const char *value_after(const struct fields *fields, const char *key)
{
    for (const char *found = fields->at; key && (found = strstr(found, key)); found++) {
        const char *at = found + strlen(key);
        const bool begins_word = found == fields->at || strchr(" \t([", found[-1]);
        if (begins_word && (scan_word(&at, "=") || scan_word(&at, " = ")))
            return at;
    }
    return NULL;
}

static const char *value_in_text(const struct fields *fields, size_t field)
{
    const char *value = value_after(fields, fields->field_names[field].key);
    return value ? value : value_after(fields, fields->field_names[field].name);
}

static bool scan_number(const char *at, int64_t *value)
{
    return starts_with(at, "0x") ? scan_hex(&at, (uint64_t *)value) : scan_decimal(&at, value);
}

int64_t fields_number_in_text(const struct fields *fields, size_t field)
{
    const char *at = value_in_text(fields, field);
    int64_t value = 0;
    return at && scan_number(at, &value) ? value : 0;
}

bool fields_has(const struct fields *fields, size_t field)
{
    return fields->bytes ? fields->places[field].offset != 0 : value_in_text(fields, field) != NULL;
}

uint64_t fields_hex(const struct fields *fields, size_t field)
{
    if (fields->bytes) {
        const size_t size = fields->places[field].size;
        const uint64_t mask = size < sizeof mask ? (UINT64_C(1) << 8 * size) - 1 : UINT64_MAX;
        return (uint64_t)fields_number(fields, field) & mask;
    }
    const char *at = value_in_text(fields, field);
    uint64_t value = 0;
    return at && scan_hex(&at, &value) ? value : 0;
}

int64_t fields_symbolic(const struct fields *fields, size_t field,
                        const struct field_symbol *symbols)
{
    if (fields->bytes)
        return fields_number(fields, field);
    int64_t all = 0;
    for (const char *at = value_in_text(fields, field); at;) {
        const size_t length = strcspn(at, "|,)] ");
        int64_t value = 0;
        scan_number(at, &value);
        for (const struct field_symbol *symbol = symbols; symbol->name; symbol++)
            if (strncmp(symbol->name, at, length) == 0 && !symbol->name[length])
                value = symbol->value;
        all |= value;
        at = at[length] == '|' ? at + length + 1 : NULL;
    }
    return all;
}

const char *fields_bytes(const struct fields *fields, size_t field, size_t *length)
{
    if (!fields->bytes) {
        const char *value = value_in_text(fields, field);
        *length = value ? strcspn(value, " ") : 0;
        return value ? value : fields->end;
    }
    const struct field_place *place = &fields->places[field];
    size_t offset = place->offset;
    *length = place->size ? place->size : offset ? fields->size : 0;
    if (place->elsewhere) {
        offset = (uint16_t)fields_number(fields, field);
        *length = (uint32_t)fields_number(fields, field) >> 16;
    }
    offset = MIN(offset, fields->size);
    *length = MIN(*length, fields->size - offset);
    return (const char *)fields->bytes + offset;
}

name_id fields_name(const struct fields *fields, size_t field)
{
    size_t length = 0;
    const char *start = fields_bytes(fields, field, &length);
    return names_add(fields->names, start, length);
}

size_t fields_array(const struct fields *fields, size_t field, uint8_t *bytes, size_t room)
{
    size_t length = 0;
    const char *at = fields_bytes(fields, field, &length);
    if (fields->bytes) {
        memcpy(bytes, at, MIN(length, room));
        return length <= room ? length : 0;
    }
    /* trace-cmd report -R prints one as "ARRAY[7f, 00, ...]". */
    size_t count = 0;
    if (!scan_word(&at, "ARRAY["))
        return 0;
    for (uint64_t byte = 0; count < room && scan_hex(&at, &byte); scan_word(&at, ", "))
        bytes[count++] = (uint8_t)byte;
    return *at == ']' ? count : 0;
}

bool fields_print_has(const struct fields *fields, struct tep_handle *formats, const char *text)
{
    if (!formats)
        return memmem(fields->bytes, fields->size, text, strlen(text));
    struct trace_seq printed;
    trace_seq_init(&printed);
    tep_print_event(formats, &printed,
                    &(struct tep_record){.data = (void *)fields->bytes, .size = (int)fields->size},
                    "%s", TEP_PRINT_INFO);
    trace_seq_terminate(&printed);
    const bool has_text = strstr(printed.buffer, text);
    trace_seq_destroy(&printed);
    return has_text;
}
