/* The table that Go's runtime keeps for its own tracebacks, .gopclntab. It has names, lines,
 * inlined calls and the sizes of frames, and is there even in a binary built with -s -w. The forms
 * since Go 1.18 are understood. The file is untrusted: whatever lies outside it reads as nothing.
 */
#ifndef WW_SYMBOLS_GO_TABLE_H
#define WW_SYMBOLS_GO_TABLE_H

#include <gelf.h>

#include "model/trace.h"

struct go_table;

/* NULL if the file has none. It lives no longer than `elf`, and is freed with free(). */
struct go_table *go_table_open(Elf *elf);
/* The function at `address` and those inlined there, as a stack with no caller; 0 if it is not
 * Go's.
 */
stack_id go_table_frames(const struct go_table *table, uint64_t address, name_id module,
                         struct trace *trace);
/* How far the stack pointer is at `address` from where it was at the function's entry. False where
 * that does not lead to a caller, as in a function that moves to another stack. */
bool go_table_frame_size(const struct go_table *table, uint64_t address, int32_t *size);

#endif
