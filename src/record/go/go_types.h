/* The descriptors of types that every Go program keeps for its collector and for reflection. They
 * have the names and offsets of all fields, even in a stripped file, so no table of versions is
 * needed. The file is untrusted: whatever lies outside the descriptors reads as nothing. */
#ifndef WW_RECORD_GO_TYPES_H
#define WW_RECORD_GO_TYPES_H

#include "symbols/go_table.h"

/* The address of a descriptor in the file; 0 for none. */
typedef uint64_t go_type;

/* Some of Go's own numbers. */
enum go_kind {
    GO_KIND_INTERFACE = 20,
    GO_KIND_POINTER = 22,
    GO_KIND_STRUCT = 25,
};

struct go_types {
    const uint8_t *bytes;
    uint64_t start, size;
    struct map structs; /* from a hash of a whole name to 1 + the descriptor's offset in words */
};

struct go_field {
    struct label name;
    go_type type; /* 0 if there is no such field */
    uint32_t offset;
    bool is_embedded;
};

/* It lives no longer than the table. */
void go_types_open(struct go_types *types, const struct go_table *table);
void go_types_free(struct go_types *types);

/* A struct, by its package's path and its own name: "net/http.conn". */
go_type go_types_find(const struct go_types *types, const char *name);
enum go_kind go_type_kind(const struct go_types *types, go_type type);
uint64_t go_type_size(const struct go_types *types, go_type type);
/* As the program would write it: "*http.Request". */
struct label go_type_name(const struct go_types *types, go_type type);
/* What a pointer points to; 0 for any other kind. */
go_type go_type_target(const struct go_types *types, go_type type);
struct go_field go_type_field_at(const struct go_types *types, go_type type, size_t index);
struct go_field go_type_field(const struct go_types *types, go_type type, const char *name);

#endif
