/* The values of a row's fields, whichever way the store keeps them. Inline, because opening a store
 * with very many threads is little else. */
#ifndef WW_DB_FIELDS_H
#define WW_DB_FIELDS_H

#include <string.h>

#include "db/row_table.h"

static inline int64_t field_get(const struct row_field *field, const char *row)
{
    const void *member = row + field->offset;
    switch (field->size) {
    case 1:
        return *(const uint8_t *)member;
    case 2:
        return field->type == VALUE_SIGNED ? *(const int16_t *)member : *(const uint16_t *)member;
    case 4:
        return field->type == VALUE_SIGNED ? *(const int32_t *)member
                                           : (int64_t) * (const uint32_t *)member;
    default:
        return *(const int64_t *)member;
    }
}

static inline void field_set(const struct row_field *field, char *row, int64_t value)
{
    void *member = row + field->offset;
    switch (field->size) {
    case 1:
        *(uint8_t *)member = (uint8_t)value;
        break;
    case 2:
        *(uint16_t *)member = (uint16_t)value;
        break;
    case 4:
        *(uint32_t *)member = (uint32_t)value;
        break;
    default:
        *(int64_t *)member = value;
        break;
    }
}

static inline bool field_is_text(const struct row_field *field)
{
    return field->type == VALUE_NAME || field->type == VALUE_TEXT || field->type == VALUE_ENUM;
}

static inline const char *field_enum_name(const struct row_field *field, size_t value)
{
    return *(const char *const *)((const char *)field->names + value * field->name_stride);
}

/* For a field that is kept as text. NULL for none. */
static inline const char *field_to_text(const struct names *names, const struct row_field *field,
                                        int64_t value)
{
    if (field->type == VALUE_ENUM)
        return field_enum_name(field, (size_t)value);
    if (field->type == VALUE_TEXT)
        return (const char *)(intptr_t)value;
    return value ? names_text(names, (name_id)value) : NULL;
}

static inline int64_t field_from_text(struct names *names, const struct row_field *field,
                                      const char *text)
{
    if (field->type == VALUE_NAME)
        return text ? names_intern(names, text) : 0;
    if (field->type == VALUE_TEXT)
        return text ? (intptr_t)names_text(names, names_intern(names, text)) : 0;
    for (size_t i = 0; text && i < field->name_count; i++)
        if (*field_enum_name(field, i) == *text && strcmp(field_enum_name(field, i), text) == 0)
            return (int64_t)i;
    return field->unknown;
}

/* Where the rows of a table go as they are read. */
struct row_target {
    struct store *store;
    const struct row_table *table;
    char *rows;
    int64_t first_id;                  /* of the row that goes first in `rows` */
    uint64_t limits[VALUE_TYPE_COUNT]; /* that a value of each type stays below; 0 for none */
};

/* Sets a field of the row with that id. A value that is out of bounds fails the store instead. */
static inline void field_accept(const struct row_target *target, int64_t id,
                                const struct row_field *field, int64_t value)
{
    const uint64_t limit =
        field->type == VALUE_EARLIER ? (uint64_t)id : target->limits[field->type];
    if (!limit || (uint64_t)value < limit)
        field_set(field, target->rows + (size_t)(id - target->first_id) * target->table->row_size,
                  value);
    else
        rows_fail(target->store, target->table, id);
}

#endif
