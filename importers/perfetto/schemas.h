/* Perfetto stores a tracepoint's record as a message. A schema says which tracepoint that is, and
 * which of the message's fields is which in the tracepoint's row.
 *
 * Perfetto's source fixes the schemas of the tracepoints that it knows. Any other tracepoint either
 * has a descriptor in the trace, or is "generic" and repeats its fields' names in each event. */
#ifndef WW_IMPORTERS_PERFETTO_SCHEMAS_H
#define WW_IMPORTERS_PERFETTO_SCHEMAS_H

#include "importers/perfetto/wire.h"
#include "importers/tracepoints/table.h"

#define SCHEMA_NUMBER_LIMIT 32

enum schema_form {
    FORM_UNUSED,
    FORM_ROW,
    FORM_MARKER,
    FORM_RAW_ENTER, /* these two have the call's number */
    FORM_RAW_EXIT,
    FORM_ENTER,
    FORM_EXIT,
};

struct schema {
    enum schema_form form;
    const struct tracepoint *row;
    char call[48]; /* of FORM_ENTER and FORM_EXIT */
    uint8_t argument_count;
    /* By a field's number: 1 + its index in the row, or among the call's arguments; or 0. */
    uint8_t places[SCHEMA_NUMBER_LIMIT];
};

struct schemas {
    VEC(struct schema) all;
    struct map by_number; /* of the payload in an event, to 1 + a place in `all` */
};

void schema_begin(struct schema *schema, struct wire_bytes name);
/* A call's arguments must come in their order. */
void schema_add_field(struct schema *schema, uint64_t number, struct wire_bytes name);

/* With those that Perfetto's source fixes. */
void schemas_init(struct schemas *schemas);
void schemas_add_descriptor(struct schemas *schemas, struct wire_bytes descriptor);
/* NULL for a payload that whywait has no use for. */
const struct schema *schemas_find(const struct schemas *schemas, uint32_t number);
void schemas_free(struct schemas *schemas);

#endif
