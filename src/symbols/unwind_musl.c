/* musl, the C library of Alpine, is built with neither unwinding tables nor frame pointers. Its
 * caller is found by searching the stack for a return address, and checking the calls beyond it. */
#include <string.h>

#include "symbols/call_sites.h"
#include "symbols/imports.h"
#include "symbols/unwind_musl.h"

/* This holds musl's frames around a system call. Larger ones have buffers, in which whole chains of
 * earlier calls may survive. */
#define CALLER_SEARCH_BYTES 512
/* Fewer frames than this fit into those of musl. */
#define CALLS_CHECKED 6

static uint64_t key_of(struct location location)
{
    return (uint64_t)location.module << 48 ^ location.address;
}

/* musl-gcc links without the index of functions, so there it takes the symbols. */
static struct location function_at(const struct unwinding *unwinding, size_t depth)
{
    struct location function = unwinding_function(unwinding, depth);
    const struct location inside = unwinding_locate(unwinding, unwinding->addresses[depth], depth);
    uint64_t offset = 0;
    uint64_t size = 0;
    if (!function.address &&
        *module_symbol(spaces_module(unwinding->spaces, inside), inside.address, &offset, &size)
             .text)
        function.address = inside.address - offset;
    return function;
}

static bool can_call(const struct unwinding *unwinding, struct location site, size_t depth)
{
    const struct module *module = spaces_module(unwinding->spaces, site);
    const struct location function = function_at(unwinding, depth);
    const uint64_t target = call_sites_target(module, site.address);
    if (!target)
        return call_sites_follows_call(module, site.address);
    /* Other modules leave theirs by a direct call to a stub, but musl has no stubs. */
    if (site.module != function.module)
        return !unwinding_is_in_musl(unwinding, site);
    return target == function.address || call_sites_jumps_to(module, target, function.address);
}

/* Whether the frame above `depth` can have called the function at `depth`. */
static bool is_called_by_next(const struct unwinding *unwinding, size_t depth)
{
    const struct location inner = unwinding_locate(unwinding, unwinding->addresses[depth], depth);
    const struct location site = unwinding_locate(unwinding, unwinding->addresses[depth + 1], 0);
    struct map *known = &unwinding->unwinder->call_fits;
    if (!map_get(known, (uint32_t)inner.address, key_of(site)))
        map_put(known, (uint32_t)inner.address, key_of(site), 1 + can_call(unwinding, site, depth));
    return map_get(known, (uint32_t)inner.address, key_of(site)) > 1;
}

/* Frames that earlier calls left behind end at a return address that has since been overwritten. */
static bool is_live_chain(const struct unwinding *unwinding, size_t first, struct walked walked)
{
    const size_t end = MIN(walked.count - 1, first + CALLS_CHECKED);
    if (end == first || (end < first + CALLS_CHECKED && walked.end != END_IN_MUSL))
        return false;
    for (size_t depth = first; depth < end; depth++)
        if (!is_called_by_next(unwinding, depth))
            return false;
    return true;
}

/* The depth of the whole stack if `slot` holds the return address out of musl; or 0. */
static size_t walk_from_slot(const struct unwinding *unwinding, struct walked stuck, uint64_t slot)
{
    const uint64_t pc = unwinding_word(unwinding, slot);
    const struct location site = unwinding_locate(unwinding, pc, 0);
    if (!site.module || unwinding_is_in_musl(unwinding, site) ||
        !call_sites_follows_call(spaces_module(unwinding->spaces, site), site.address))
        return 0;
    /* The caller's frame pointer is still in its register, or else musl has pushed it. */
    for (uint64_t saved = slot; saved >= stuck.now.sp; saved -= sizeof saved) {
        const uint64_t fp = saved == slot ? stuck.now.fp : unwinding_word(unwinding, saved);
        if (saved != slot && fp - slot > FRAME_SEARCH_BYTES)
            continue;
        const struct walked walked = unwinding_walk(unwinding, stuck.count, pc,
                                                    (struct registers){slot + sizeof slot, fp, 0});
        if (is_live_chain(unwinding, stuck.count, walked))
            return walked.count;
    }
    return 0;
}

/* musl keeps no names but those that it exports, and its sleeps happen in other functions. So the
 * one that the program called, which says what kind of wait this is, is added as a frame. */
static size_t add_entry(const struct unwinding *unwinding, size_t caller, size_t count)
{
    uint64_t *addresses = unwinding->addresses;
    const struct location inside = unwinding_locate(unwinding, addresses[caller - 1], caller - 1);
    const struct location site = unwinding_locate(unwinding, addresses[caller], 0);
    struct map *known = &unwinding->unwinder->imports;
    if (!map_get(known, (uint32_t)inside.address, key_of(site))) {
        const struct exported entry =
            imports_find(spaces_module(unwinding->spaces, site), site.address,
                         spaces_module(unwinding->spaces, inside));
        const bool is_new = inside.address - entry.address >= entry.size;
        map_put(known, (uint32_t)inside.address, key_of(site),
                1 + (is_new ? (uint32_t)entry.address : 0));
    }
    const uint64_t entry = map_get(known, (uint32_t)inside.address, key_of(site)) - 1;
    if (!entry || count == unwinding->room)
        return count;
    memmove(&addresses[caller + 1], &addresses[caller], (count - caller) * sizeof *addresses);
    /* It stands where a return address would, and those are looked up one byte earlier. */
    const uint64_t bias = addresses[caller - 1] - (caller > 1) - inside.address;
    addresses[caller] = bias + entry + 1;
    return count + 1;
}

size_t unwinding_leave_musl(const struct unwinding *unwinding, struct walked stuck)
{
    size_t count = 0;
    for (uint64_t offset = 0; !count && offset < CALLER_SEARCH_BYTES; offset += sizeof offset)
        count = walk_from_slot(unwinding, stuck, stuck.now.sp + offset);
    return count ? add_entry(unwinding, stuck.count, count) : stuck.count;
}
