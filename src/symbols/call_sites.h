/* Reads a module's machine code, to check that a word on a stack is the return address of a call to
 * a given function. Only the calls of x86-64 are understood. */
#ifndef WW_SYMBOLS_CALL_SITES_H
#define WW_SYMBOLS_CALL_SITES_H

#include "symbols/module.h"

struct addresses {
    uint64_t *items;
    size_t count, capacity;
};

/* Where the function that holds `address` begins, by the index of unwinding tables; or 0. */
uint64_t call_sites_function_start(const struct module *module, uint64_t address);
/* The function that the instruction before `return_address` calls; or 0. */
uint64_t call_sites_target(const struct module *module, uint64_t return_address);
/* Whether the instruction before `address` may be a call, direct or not. */
bool call_sites_follows_call(const struct module *module, uint64_t address);
/* The word from which that call, or the stub that it calls, takes its target; or 0. */
uint64_t call_sites_slot(const struct module *module, uint64_t return_address);
/* The return addresses of what seem to be the direct calls, or calls through a slot, in the
 * function that begins there. The caller frees them. */
struct addresses call_sites_of_function(const struct module *module, uint64_t function);
/* Whether the function that begins there has a tail call of `target`. */
bool call_sites_jumps_to(const struct module *module, uint64_t function, uint64_t target);
/* Whether the function that holds `address` has the instruction with which spin loops pause. */
bool call_sites_function_spins(const struct module *module, uint64_t address);
/* Whether that instruction comes just before `address`, which is where a sample in it falls. */
bool call_sites_follows_pause(const struct module *module, uint64_t address);

#endif
