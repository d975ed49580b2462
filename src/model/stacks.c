#include "model/stacks.h"

#include <string.h>

static bool same_frame(const struct frame *a, const struct frame *b)
{
    return a->caller == b->caller && a->function == b->function && a->module == b->module &&
           a->file == b->file && a->line == b->line && a->in_kernel == b->in_kernel &&
           a->build_id == b->build_id && a->address == b->address;
}

stack_id stacks_add(struct stacks *stacks, const struct frame *frame)
{
    const uint32_t key[] = {frame->caller, frame->function, frame->module,
                            frame->line ^ (uint32_t)frame->address};
    const uint64_t hash = map_hash(key, sizeof key);
    uint32_t scope = 0;
    for (stack_id id; (id = map_get(&stacks->by_hash, scope, hash)); scope++)
        if (same_frame(stacks_frame(stacks, id), frame))
            return id;
    VEC_PUSH(&stacks->frames, *frame);
    map_put(&stacks->by_hash, scope, hash, (stack_id)stacks->frames.count);
    return (stack_id)stacks->frames.count;
}

const struct frame *stacks_frame(const struct stacks *stacks, stack_id id)
{
    return &stacks->frames.items[id - 1];
}

static stack_id graft(struct stacks *stacks, stack_id outer, stack_id inner, bool only_kernel)
{
    stack_id ids[STACK_MAX_DEPTH];
    size_t depth = 0;
    for (; inner && depth < STACK_MAX_DEPTH; inner = stacks_frame(stacks, inner)->caller)
        if (!only_kernel || stacks_frame(stacks, inner)->in_kernel)
            ids[depth++] = inner;
    while (depth) {
        struct frame frame = *stacks_frame(stacks, ids[--depth]);
        frame.caller = outer;
        outer = stacks_add(stacks, &frame);
    }
    return outer;
}

stack_id stacks_graft(struct stacks *stacks, stack_id outer, stack_id inner)
{
    return graft(stacks, outer, inner, false);
}

stack_id stacks_graft_kernel(struct stacks *stacks, stack_id user, stack_id inner)
{
    return graft(stacks, user, inner, true);
}

bool stacks_has_symbol(const struct stacks *stacks, const struct names *names, stack_id id)
{
    const name_id function = stacks_frame(stacks, id)->function;
    return function && !strstr(names_text(names, function), "+0x");
}

struct label stacks_function(const struct stacks *stacks, const struct names *names, stack_id id)
{
    const struct frame frame = id ? *stacks_frame(stacks, id) : (struct frame){0};
    if (frame.function)
        return label("%s", names_text(names, frame.function));
    const char *module = frame.module ? basename(names_text(names, frame.module)) : "unknown";
    return label(*module == '[' ? "%s" : "[%s]", module);
}

struct label stacks_describe(const struct stacks *stacks, const struct names *names, stack_id id)
{
    const struct frame *frame = stacks_frame(stacks, id);
    const struct label function = stacks_function(stacks, names, id);
    return frame->file ? label("%.200s (%s:%u)", function.text,
                               basename(names_text(names, frame->file)), frame->line)
                       : function;
}

void stacks_free(struct stacks *stacks)
{
    VEC_FREE(&stacks->frames);
    map_free(&stacks->by_hash);
}
