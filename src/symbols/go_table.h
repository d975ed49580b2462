/* The table that Go's runtime keeps for its own tracebacks, .gopclntab. It has names, lines,
 * inlined calls and the sizes of frames, and is there even in a binary built with -s -w. The forms
 * since Go 1.18 are understood. The file is untrusted: whatever lies outside it reads as nothing.
 */
#ifndef WW_SYMBOLS_GO_TABLE_H
#define WW_SYMBOLS_GO_TABLE_H

#include <gelf.h>

#include "model/trace.h"

#define GO_INLINE_DEPTH_MAX 64

struct go_table;

/* Its texts live as long as the table. */
struct go_place {
    const char *function, *file;
    uint32_t line;
    uint32_t
        inlined; /* tells apart the calls that are inlined in one function; 0 for that itself */
};

struct go_function {
    const char *name;
    uint64_t start, end;
};

/* Where the linker has put things, as the file's own addresses. */
struct go_regions {
    uint64_t types, types_end;
    uint64_t variables;    /* the first of them */
    uint64_t bss, bss_end; /* the variables that hold pointers and begin as zeros */
};

/* NULL if the file has none. It lives no longer than `elf`, and is freed with free(). */
struct go_table *go_table_open(Elf *elf);
/* The function at `address` and those inlined there, as a stack with no caller; 0 if it is not
 * Go's.
 */
stack_id go_table_frames(const struct go_table *table, uint64_t address, name_id module,
                         struct trace *trace);
/* The same, innermost first. Returns how many there are. */
size_t go_table_places(const struct go_table *table, uint64_t address,
                       struct go_place places[static GO_INLINE_DEPTH_MAX]);
bool go_table_function(const struct go_table *table, uint64_t address, struct go_function *found);
struct go_regions go_table_regions(const struct go_table *table);
/* Whether its calls leave the return address in a register, as on arm64. */
bool go_table_has_link_register(const struct go_table *table);
/* The file's bytes from `address` to the end of their section, with pointers as if the file were
 * loaded at 0; or NULL. */
const uint8_t *go_table_bytes(const struct go_table *table, uint64_t address, uint64_t *size);
/* How far the stack pointer is at `address` from where it was at the function's entry. False where
 * that does not lead to a caller, as in a function that moves to another stack. */
bool go_table_frame_size(const struct go_table *table, uint64_t address, int32_t *size);

#endif
