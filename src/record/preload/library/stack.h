/* Identifies the stack that a wrapper was called on; shared.h tells how. It reads only memory that
 * must be there: the live part of the thread's own stack, or, on a coroutine's or a signal
 * handler's stack, the rest of the page that the stack pointer is in. */
#ifndef WW_RECORD_PRELOAD_STACK_H
#define WW_RECORD_PRELOAD_STACK_H

#include "record/preload/library/shared.h"

#define SMALLEST_PAGE 4096

/* The registers that a wrapper's caller will have when the wrapper returns. */
struct caller {
    uintptr_t pc, sp, fp;
};

/* Use it in the wrapper itself, or in a function that the wrapper jumps to. */
#define CALLER                                                                                     \
    (&(const struct caller){(uintptr_t)__builtin_return_address(0),                                \
                            (uintptr_t)__builtin_dwarf_cfa(),                                      \
                            *(const uintptr_t *)__builtin_frame_address(0)})

/* `image` tells this program from every other that may have the same addresses. */
void stack_set_image(uint64_t image);
/* The calling thread's stack covers at least these addresses. */
void stack_set_bounds(uintptr_t low, uintptr_t high);
/* Memory from `address` on is about to become unreadable, and may lie in this thread's stack. */
void stack_avoid(uintptr_t address);
/* Returns a pattern's id. Or else it fills `note`, but for its time, and returns STACK_JUST_NOTED.
 */
uint32_t stack_identify(struct shared_control *control, struct shared_buffers *buffers,
                        const struct caller *caller, struct note *note);

#endif
