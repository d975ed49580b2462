/* Walks a copy of a user stack by the call frame information that libdw reads. Each address's rule
 * is worked out once, since a recording unwinds the same few thousands of times a second. */
#ifndef WW_SYMBOLS_UNWIND_H
#define WW_SYMBOLS_UNWIND_H

#include "symbols/unwinding.h"

/* Fills `addresses` with the pc and then the return addresses. Returns how many. */
size_t unwind(struct unwinder *unwinder, struct spaces *spaces, struct space space,
              struct stack_copy copy, uint64_t *addresses, size_t room);
/* The same for a copy whose pc is a return address. For each address after the first, `slots` gets
 * the place on the stack that it was read from, or 0. */
size_t unwind_from_call(struct unwinder *unwinder, struct spaces *spaces, struct space space,
                        struct stack_copy copy, uint64_t *addresses, uint64_t *slots, size_t room);
void unwinder_free(struct unwinder *unwinder);

#endif
