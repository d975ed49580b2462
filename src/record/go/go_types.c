#include "record/go/go_types.h"

#include <string.h>

/* Offsets in a descriptor. They have been the same since Go 1.19. */
enum {
    TYPE_SIZE = 0,
    TYPE_FLAGS = 20,
    TYPE_KIND = 23,
    TYPE_NAME = 40,
    POINTER_TARGET = 48,
    STRUCT_FIELDS = 56,
    STRUCT_FIELD_COUNT = 64,
    /* A struct that has a name also has a package, which lies between it and its fields. */
    STRUCT_PACKAGE = 80,
    NAMED_STRUCT_BYTES = 96,
};

enum {
    FIELD_NAME = 0,
    FIELD_TYPE = 8,
    FIELD_OFFSET = 16,
    FIELD_BYTES = 24,
};

#define KIND_MASK 31
/* The name is that of a pointer to the type, which lets the two share it. */
#define FLAG_EXTRA_STAR 2
#define NAME_IS_EMBEDDED 8
#define FIELDS_MAX 256
#define STRUCT_BYTES_MAX (1 << 20)

static uint64_t number_at(const struct go_types *types, uint64_t address, size_t bytes)
{
    const uint64_t offset = address - types->start;
    uint64_t number = 0;
    if (offset < types->size && types->size - offset >= bytes)
        memcpy(&number, types->bytes + offset, bytes);
    return number;
}

/* A name is a byte of flags, a length of one or two bytes, and the text. */
static struct label name_at(const struct go_types *types, uint64_t address)
{
    const uint64_t first = number_at(types, address + 1, 1);
    const bool is_long = first & 0x80;
    const uint64_t length =
        is_long ? (first & 0x7f) | number_at(types, address + 2, 1) << 7 : first;
    const uint64_t offset = address + 2 + is_long - types->start;
    struct label name;
    const bool is_inside = offset < types->size && types->size - offset >= length;
    const size_t kept = is_inside ? MIN(length, sizeof name.text - 1) : 0;
    if (kept)
        memcpy(name.text, types->bytes + offset, kept);
    name.text[kept] = '\0';
    return name;
}

enum go_kind go_type_kind(const struct go_types *types, go_type type)
{
    return (enum go_kind)(number_at(types, type + TYPE_KIND, 1) & KIND_MASK);
}

uint64_t go_type_size(const struct go_types *types, go_type type)
{
    return number_at(types, type + TYPE_SIZE, 8);
}

struct label go_type_name(const struct go_types *types, go_type type)
{
    if (!go_type_kind(types, type))
        return (struct label){0};
    struct label name = name_at(types, types->start + number_at(types, type + TYPE_NAME, 4));
    if (number_at(types, type + TYPE_FLAGS, 1) & FLAG_EXTRA_STAR && *name.text)
        memmove(name.text, name.text + 1, strlen(name.text));
    return name;
}

go_type go_type_target(const struct go_types *types, go_type type)
{
    return go_type_kind(types, type) == GO_KIND_POINTER ? number_at(types, type + POINTER_TARGET, 8)
                                                        : 0;
}

struct go_field go_type_field_at(const struct go_types *types, go_type type, size_t index)
{
    const uint64_t count = number_at(types, type + STRUCT_FIELD_COUNT, 8);
    const uint64_t field = number_at(types, type + STRUCT_FIELDS, 8) + index * FIELD_BYTES;
    const uint64_t name = number_at(types, field + FIELD_NAME, 8);
    const uint64_t offset = number_at(types, field + FIELD_OFFSET, 8);
    const bool exists =
        go_type_kind(types, type) == GO_KIND_STRUCT && index < MIN(count, FIELDS_MAX);
    if (!exists || offset > STRUCT_BYTES_MAX)
        return (struct go_field){0};
    return (struct go_field){name_at(types, name), number_at(types, field + FIELD_TYPE, 8),
                             (uint32_t)offset, number_at(types, name, 1) & NAME_IS_EMBEDDED};
}

struct go_field go_type_field(const struct go_types *types, go_type type, const char *name)
{
    for (size_t index = 0;; index++) {
        const struct go_field field = go_type_field_at(types, type, index);
        if (!field.type || strcmp(field.name.text, name) == 0)
            return field;
    }
}

static void index_struct(struct go_types *types, go_type type)
{
    const struct label package =
        name_at(types, types->start + number_at(types, type + STRUCT_PACKAGE, 4));
    const struct label name = go_type_name(types, type);
    const struct label whole = label("%s%s", package.text, strchrnul(name.text, '.'));
    map_put(&types->structs, 0, map_hash(whole.text, strlen(whole.text)),
            (uint32_t)((type - types->start) / 8 + 1));
}

/* Nothing lists the descriptors of structs, but each points to its own end. */
void go_types_open(struct go_types *types, const struct go_table *table)
{
    const struct go_regions regions = go_table_regions(table);
    *types = (struct go_types){.start = regions.types};
    types->bytes = go_table_bytes(table, regions.types, &types->size);
    types->size = MIN(types->size, regions.types_end - regions.types);
    for (uint64_t offset = 0; offset + NAMED_STRUCT_BYTES <= types->size; offset += 8) {
        const go_type type = types->start + offset;
        uint64_t fields;
        memcpy(&fields, types->bytes + offset + STRUCT_FIELDS, sizeof fields);
        if (fields == type + NAMED_STRUCT_BYTES && go_type_kind(types, type) == GO_KIND_STRUCT)
            index_struct(types, type);
    }
}

go_type go_types_find(const struct go_types *types, const char *name)
{
    const uint32_t number = map_get(&types->structs, 0, map_hash(name, strlen(name)));
    return number ? types->start + UINT64_C(8) * (number - 1) : 0;
}

void go_types_free(struct go_types *types)
{
    map_free(&types->structs);
}
