/* The running kernel's function names. A zeroed table reads them on first use. */
#ifndef WW_SYMBOLS_KALLSYMS_H
#define WW_SYMBOLS_KALLSYMS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

struct kallsyms {
    bool loaded;
    VEC(struct kernel_symbol) symbols;
    struct buffer names;
};

/* "" if the kernel hides its addresses. */
const char *kallsyms_name(struct kallsyms *kallsyms, uint64_t address);
/* Whether a kernel with this build id, and a symbol at `address`, is the one running now. */
bool kallsyms_fit(struct kallsyms *kallsyms, const uint8_t *build_id, size_t length,
                  uint64_t address);
void kallsyms_free(struct kallsyms *kallsyms);

#endif
