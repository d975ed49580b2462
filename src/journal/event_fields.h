/* Which members of an event a journal keeps, and what each may hold. */
#ifndef WW_JOURNAL_EVENT_FIELDS_H
#define WW_JOURNAL_EVENT_FIELDS_H

#include "model/event.h"

enum __attribute__((packed)) field_type {
    FIELD_UNSIGNED,
    FIELD_SIGNED,
    FIELD_BOOL,
    FIELD_TIME,  /* or a duration, or a count that is added up */
    FIELD_TID,   /* or a pid; or TID_UNKNOWN */
    FIELD_CPU,   /* or CPU_UNKNOWN */
    FIELD_NAME,  /* an id among the journal's names */
    FIELD_STACK, /* an id among its raw stacks */
    FIELD_ENUM,  /* of one byte; a journal holds its place in `values` */
};

struct event_field {
    uint8_t offset, size; /* in struct event; `size` is 0 for a member that is gone */
    enum field_type type;
    uint8_t value_count;
    const uint8_t *values;
};

struct event_fields {
    const struct event_field *items;
    size_t count;
};

struct journal_kind {
    enum event_kind kind;
    struct event_fields payload;
};

/* Those that every event has. */
extern const struct event_fields COMMON_EVENT_FIELDS;
/* A journal holds a kind's place in this list. */
extern const struct journal_kind JOURNAL_KINDS[];
extern const size_t JOURNAL_KIND_COUNT;

#endif
