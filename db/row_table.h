/* Plain tables, described as data: one description makes the schema, the writer and the reader. */
#ifndef WW_DB_ROW_TABLE_H
#define WW_DB_ROW_TABLE_H

#include "db/private.h"

enum value_type {
    VALUE_SIGNED,
    VALUE_UNSIGNED,
    VALUE_BOOL,
    VALUE_TIME,
    VALUE_NAME, /* a name_id, kept as its text */
    VALUE_TEXT, /* a pointer to text of any length, or NULL; when read, it is as a name */
    VALUE_ENUM, /* kept as its name */
    /* Ids are NULL for none, and are checked when read. */
    VALUE_EARLIER, /* of an earlier row of the same table */
    VALUE_ROW,     /* of any row of the same table */
    VALUE_THREAD,
    VALUE_PROCESS,
    VALUE_OBJECT,
    VALUE_STACK,
    VALUE_ENDPOINT,
    VALUE_TYPE_COUNT,
};

static inline bool value_is_id(enum value_type type)
{
    return type >= VALUE_EARLIER;
}

struct row_field {
    const char *column;
    size_t offset, size;
    enum value_type type;
    /* The format that brought the column, or 0 for the first. In an older store it reads as 0. */
    uint32_t since;
    /* An enum's table, each of whose rows is or begins with a name. */
    const void *names;
    size_t name_count, name_stride;
    int64_t unknown; /* what a name that is not in the table reads as */
};

#define MEMBER(record, member, name)                                                               \
    .column = (name), .offset = offsetof(struct record, member),                                   \
    .size = sizeof(((struct record *)0)->member)
#define FIELD_SINCE(format, record, member, name, value_type)                                      \
    {                                                                                              \
        MEMBER(record, member, name), .type = (value_type), .since = (format)                      \
    }
#define FIELD(record, member, name, value_type) FIELD_SINCE(0, record, member, name, value_type)
#define ENUM_FIELD_SINCE(format, record, member, name, list, if_unknown)                           \
    {                                                                                              \
        MEMBER(record, member, name), .type = VALUE_ENUM, .since = (format), .names = (list),      \
                                      .name_count = COUNT_OF(list),                                \
                                      .name_stride = sizeof((list)[0]), .unknown = (if_unknown)    \
    }
#define ENUM_FIELD(record, member, name, list, if_unknown)                                         \
    ENUM_FIELD_SINCE(0, record, member, name, list, if_unknown)

/* Every table also has an `id`, which counts from 1. */
struct row_table {
    const char *name;
    size_t row_size;
    const struct row_field *fields;
    size_t field_count;
    uint32_t since; /* as a field's: in an older store the table has no rows */
};

#define ROW_TABLE_SINCE(format, name, record, fields)                                              \
    {                                                                                              \
        name, sizeof(struct record), fields, COUNT_OF(fields), format                              \
    }
#define ROW_TABLE(name, record, fields) ROW_TABLE_SINCE(0, name, record, fields)

static inline void rows_fail(struct store *store, const struct row_table *table, int64_t id)
{
    store_fail(store, label("row %lld of %s is damaged", (long long)id, table->name).text);
}

#endif
