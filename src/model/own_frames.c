#include "model/own_frames.h"

#include "model/runtimes/runtimes.h"

bool stacks_is_own(const struct stacks *stacks, const struct names *names, stack_id id)
{
    return stacks_frame(stacks, id)->function && !runtime_of_frame(stacks, names, id);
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
