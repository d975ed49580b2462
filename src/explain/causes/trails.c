#include "explain/causes/trails.h"

#include "explain/sites/sites.h"
#include "model/own_frames.h"

static size_t gather_frames(const struct analysis *analysis, stack_id stack, bool only_named,
                            stack_id *frames)
{
    const struct trace *trace = analysis->trace;
    size_t count = 0;
    name_id last = 0;
    for (; stack && count < TRAIL_FRAMES;
         stack = sites_stack_info(analysis, stacks_frame(&trace->stacks, stack)->caller)->site) {
        const name_id function = stacks_frame(&trace->stacks, stack)->function;
        const bool is_recursion = count && function == last;
        if (is_recursion ||
            (only_named && !stacks_has_symbol(&trace->stacks, &trace->names, stack)))
            continue;
        /* The framework that called the user's code is the same for every handler. */
        const bool follows_users =
            count && sites_stack_info(analysis, frames[count - 1])->users == frames[count - 1];
        if (follows_users && stacks_may_call_handlers(&trace->stacks, &trace->names, stack))
            break;
        frames[count++] = stack;
        last = function;
    }
    return count;
}

/* The user's innermost frame, if the trail has not reached it and it is no wrapper; or 0. */
static stack_id users_beyond(const struct analysis *analysis, const stack_id *frames)
{
    const stack_id users = sites_stack_info(analysis, frames[0])->users;
    const bool is_beyond = users != frames[TRAIL_FRAMES - 1] &&
                           users == sites_stack_info(analysis, frames[TRAIL_FRAMES - 1])->users;
    return users && is_beyond && !sites_is_wrapper(analysis, users) ? users : 0;
}

size_t trail_frames(const struct analysis *analysis, stack_id stack, stack_id *frames)
{
    const size_t count = gather_frames(analysis, stack, true, frames);
    const stack_id users = count == TRAIL_FRAMES ? users_beyond(analysis, frames) : 0;
    if (users)
        frames[TRAIL_FRAMES - 1] = users;
    /* One offset is a place to look up, and more would only be noise. */
    return count ? count : MIN(gather_frames(analysis, stack, false, frames), 1);
}

uint64_t trail_key(const struct analysis *analysis, stack_id stack, bool with_line)
{
    stack_id frames[TRAIL_FRAMES];
    uint32_t parts[TRAIL_FRAMES + 2] = {0};
    const size_t count = trail_frames(analysis, stack, frames);
    if (!count)
        return 0;
    for (size_t i = 0; i < count; i++)
        parts[i] = stacks_frame(&analysis->trace->stacks, frames[i])->function;
    const struct frame *innermost = stacks_frame(&analysis->trace->stacks, frames[0]);
    parts[TRAIL_FRAMES] = innermost->module;
    parts[TRAIL_FRAMES + 1] = with_line ? innermost->line : 0;
    return map_hash(parts, sizeof parts) | 1;
}

bool trail_are_nameless_neighbours(const struct trace *trace, stack_id a, stack_id b)
{
    const bool have_no_names = !stacks_has_symbol(&trace->stacks, &trace->names, a) &&
                               !stacks_has_symbol(&trace->stacks, &trace->names, b);
    return have_no_names &&
           stacks_frame(&trace->stacks, a)->module == stacks_frame(&trace->stacks, b)->module;
}

bool trail_has_function(const struct trace *trace, const stack_id *frames, size_t count,
                        stack_id frame)
{
    for (size_t i = 0; i < count; i++)
        if (stacks_frame(&trace->stacks, frames[i])->function ==
            stacks_frame(&trace->stacks, frame)->function)
            return true;
    return false;
}
