#include "model/own_frames.h"

#include "model/runtimes/packages.h"
#include "model/runtimes/runtimes.h"

bool stacks_is_own(const struct stacks *stacks, const struct names *names, stack_id id)
{
    return stacks_frame(stacks, id)->function && !runtime_of_frame(stacks, names, id);
}

bool stacks_is_users(const struct stacks *stacks, const struct names *names, stack_id id)
{
    const struct frame_text frame = runtime_frame_text(stacks, names, id);
    return *frame.file && !packages_own(&frame) && stacks_is_own(stacks, names, id);
}

bool stacks_may_call_handlers(const struct stacks *stacks, const struct names *names, stack_id id)
{
    const struct frame_text frame = runtime_frame_text(stacks, names, id);
    const struct runtime *runtime = runtime_of_frame(stacks, names, id);
    return runtime ? runtime->calls_handlers : packages_own(&frame);
}

bool stacks_is_entry(const struct stacks *stacks, const struct names *names, stack_id id)
{
    const stack_id caller = stacks_frame(stacks, id)->caller;
    return caller && stacks_is_users(stacks, names, id) &&
           stacks_may_call_handlers(stacks, names, caller);
}

stack_id stacks_site(const struct stacks *stacks, const struct names *names, stack_id id)
{
    while (id && !stacks_is_own(stacks, names, id))
        id = stacks_frame(stacks, id)->caller;
    return id;
}

uint64_t stacks_site_key(const struct stacks *stacks, const struct names *names, stack_id id)
{
    const stack_id site = stacks_site(stacks, names, id);
    return site ? (uint64_t)stacks_frame(stacks, site)->function << 31 ^
                      stacks_frame(stacks, site)->line
                : 0;
}
