/* Reads a module's machine code, to check that a word on a stack is the return address of a call to
 * a given function. Only the direct calls of x86-64 are understood. */
#ifndef WW_SYMBOLS_CALL_SITES_H
#define WW_SYMBOLS_CALL_SITES_H

#include "symbols/module.h"

/* Where the function that holds `address` begins, by the index of unwinding tables; or 0. */
uint64_t call_sites_function_start(const struct module *module, uint64_t address);
/* The function that the instruction before `return_address` calls; or 0. */
uint64_t call_sites_target(const struct module *module, uint64_t return_address);
/* Whether the function that holds `address` has the instruction with which spin loops pause. */
bool call_sites_function_spins(const struct module *module, uint64_t address);

#endif
