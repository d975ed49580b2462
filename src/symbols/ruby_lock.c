#include "symbols/ruby_lock.h"

#include "symbols/call_sites.h"
#include "symbols/imports.h"

struct search {
    struct module *module;
    uint64_t own_wait; /* the address of Ruby's wrapper of the wait */
    uint64_t slots[2]; /* through which that, and the C library's, are called */
    /* From 3.3 on, a thread sleeps in the same function in which it waits for its turn. */
    bool shares_function;
};

static bool waits_on_condition(const struct search *search, uint64_t function)
{
    struct addresses returns = call_sites_of_function(search->module, function);
    bool waits = false;
    VEC_EACH (address, &returns) {
        const uint64_t slot = call_sites_slot(search->module, *address);
        waits |= slot ? slot == search->slots[0] || slot == search->slots[1]
                      : call_sites_target(search->module, *address) == search->own_wait;
    }
    VEC_FREE(&returns);
    return waits;
}

/* The function of the module's own that a call leads to; or 0. */
static uint64_t callee_of(const struct module *module, uint64_t return_address)
{
    const uint64_t target = call_sites_target(module, return_address);
    return call_sites_function_start(module, target) == target ? target : 0;
}

/* Notes it if it waits itself, or by one more call. */
static void examine(const struct search *search, uint64_t function)
{
    struct module *module = search->module;
    if (waits_on_condition(search, function)) {
        if (!search->shares_function)
            VEC_PUSH(&module->lock_takers, function);
        return;
    }
    struct addresses returns = call_sites_of_function(module, function);
    VEC_EACH (address, &returns) {
        const uint64_t callee = callee_of(module, *address);
        if (!callee || !waits_on_condition(search, callee))
            continue;
        VEC_PUSH(&module->lock_takers, function);
        if (!search->shares_function)
            VEC_PUSH(&module->lock_takers, callee);
    }
    VEC_FREE(&returns);
}

static void find_takers(struct module *module)
{
    static const char *const STARTS[] = {"rb_nogvl", "rb_thread_schedule"};
    const struct search search = {
        module,
        imports_exported(module, "rb_native_cond_wait").address,
        {imports_slot(module, "rb_native_cond_wait"), imports_slot(module, "pthread_cond_wait")},
        imports_exported(module, "rb_internal_thread_specific_get").address};
    for (size_t i = 0; search.own_wait && i < COUNT_OF(STARTS); i++) {
        struct addresses returns =
            call_sites_of_function(module, imports_exported(module, STARTS[i]).address);
        VEC_EACH (address, &returns)
            if (callee_of(module, *address))
                examine(&search, callee_of(module, *address));
        VEC_FREE(&returns);
    }
}

bool ruby_lock_is_taken_at(struct module *module, uint64_t address)
{
    if (!module->tried_lock_takers && module->elf)
        find_takers(module);
    module->tried_lock_takers = true;
    const uint64_t function = call_sites_function_start(module, address);
    VEC_EACH (taker, &module->lock_takers)
        if (*taker == function)
            return true;
    return false;
}
