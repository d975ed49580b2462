#include "symbols/unwind.h"

#include "symbols/call_sites.h"
#include "symbols/unwind_musl.h"

static bool returns_from(const struct unwinding *unwinding, uint64_t pc, struct location function)
{
    const struct location site = unwinding_locate(unwinding, pc, 0);
    return site.module == function.module &&
           call_sites_target(spaces_module(unwinding->spaces, site), site.address) ==
               function.address;
}

/* An earlier, deeper call may have left its return addresses among the function's variables. They
 * lead on to the true one, which then follows a frame of some other function. */
static bool has_stale_frames(const struct unwinding *unwinding, size_t first, size_t count,
                             struct location function)
{
    for (size_t depth = first + 1; depth < count; depth++)
        if (returns_from(unwinding, unwinding->addresses[depth], function) &&
            unwinding_function(unwinding, depth - 1).address != function.address)
            return true;
    return false;
}

/* /proc does not give a sleeping thread's frame pointer, but it points just below the function's
 * return address. A word is taken for that only if the instruction before it calls this very
 * function, and if the walk from there reaches the thread's outermost frame. */
static size_t search_frame_pointer(const struct unwinding *unwinding, struct walked stuck)
{
    const size_t depth = stuck.count - 1;
    const struct location function = unwinding_function(unwinding, depth);
    struct registers now = stuck.now;
    for (now.fp = now.sp; function.address && now.fp - now.sp < FRAME_SEARCH_BYTES;
         now.fp += sizeof now.fp) {
        if (!returns_from(unwinding, unwinding_word(unwinding, now.fp + sizeof now.fp), function))
            continue;
        const struct walked walked =
            unwinding_walk(unwinding, depth, unwinding->addresses[depth], now);
        if (walked.end == END_OUTERMOST &&
            !has_stale_frames(unwinding, stuck.count, walked.count, function))
            return walked.count;
    }
    return stuck.count;
}

size_t unwind(struct unwinder *unwinder, struct spaces *spaces, struct space space,
              struct stack_copy copy, uint64_t *addresses, size_t room)
{
    const struct unwinding unwinding = {unwinder, spaces, space, &copy, addresses, room, NULL};
    const struct walked walked =
        unwinding_walk(&unwinding, 0, copy.pc, (struct registers){copy.sp, copy.fp, 0});
    /* Further out than under the vDSO, musl is only the start of the thread. */
    if (walked.end == END_IN_MUSL && walked.count <= 2 && copy.sp)
        return unwinding_leave_musl(&unwinding, walked);
    return walked.end == END_NO_FRAME_POINTER && !copy.fp ? search_frame_pointer(&unwinding, walked)
                                                          : walked.count;
}

size_t unwind_from_call(struct unwinder *unwinder, struct spaces *spaces, struct space space,
                        struct stack_copy copy, uint64_t *addresses, uint64_t *slots, size_t room)
{
    const struct unwinding unwinding = {unwinder, spaces, space, &copy, addresses, room, slots};
    const size_t count =
        unwinding_walk(&unwinding, 0, copy.pc - 1, (struct registers){copy.sp, copy.fp, 0}).count;
    addresses[0] = copy.pc;
    return count;
}

void unwinder_free(struct unwinder *unwinder)
{
    VEC_FREE(&unwinder->rules);
    map_free(&unwinder->rule_by_location);
    map_free(&unwinder->call_fits);
    map_free(&unwinder->imports);
}
