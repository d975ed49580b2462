/* Which function of a shared library a call site calls, by the dynamic linker's tables. */
#ifndef WW_SYMBOLS_IMPORTS_H
#define WW_SYMBOLS_IMPORTS_H

#include "symbols/module.h"

struct exported {
    uint64_t address, size;
};

/* The word to which the dynamic linker writes the address of that symbol for the module; or 0. */
uint64_t imports_slot(const struct module *module, const char *name);
/* Zeroed if the library does not define it. */
struct exported imports_exported(const struct module *library, const char *name);
/* What the call before `return_address` in `caller` reaches in `library`. Zeroed if unknown. */
struct exported imports_find(const struct module *caller, uint64_t return_address,
                             const struct module *library);

#endif
