#include "ui/charts/calls.h"

#include <ctype.h>

#include "base/text.h"
#include "model/runtimes/runtimes.h"
#include "present/wording/shorten.h"

/* A shorter name, such as "Run", says nothing without its class. */
#define OWN_NAME_MIN 5

enum frame_kind {
    FRAME_UNREAD,
    FRAME_OF_RUNTIME,
    FRAME_NAMED,
    FRAME_UNNAMED,
};

static enum frame_kind kind_of(struct calls_cache *cache, const struct trace *trace, stack_id frame)
{
    uint8_t *kind = &cache->frame_kinds[frame];
    if (!*kind && runtime_of_frame(&trace->stacks, &trace->names, frame))
        *kind = FRAME_OF_RUNTIME;
    if (!*kind)
        *kind =
            stacks_has_symbol(&trace->stacks, &trace->names, frame) ? FRAME_NAMED : FRAME_UNNAMED;
    return *kind;
}

static uint32_t callee_of(struct calls_cache *cache, const struct trace *trace, stack_id id)
{
    const struct frame *frame = stacks_frame(&trace->stacks, id);
    const bool is_library = !stacks_has_symbol(&trace->stacks, &trace->names, id);
    const struct callee *callee =
        MAP_ITEM(&cache->by_name, is_library, is_library ? frame->module : frame->function,
                 &cache->callees, (struct callee){id, is_library});
    return (uint32_t)(callee - cache->callees.items);
}

static bool has_named_frame_in(struct calls_cache *cache, const struct trace *trace, stack_id stack,
                               name_id module)
{
    for (; stack; stack = stacks_frame(&trace->stacks, stack)->caller)
        if (stacks_frame(&trace->stacks, stack)->module == module &&
            kind_of(cache, trace, stack) == FRAME_NAMED)
            return true;
    return false;
}

static stack_id innermost_outside_kernel(const struct trace *trace, stack_id stack)
{
    stack_id id = stack;
    while (id && stacks_frame(&trace->stacks, id)->in_kernel)
        id = stacks_frame(&trace->stacks, id)->caller;
    return id ? id : stack;
}

static void read_stack(struct calls_cache *cache, const struct trace *trace, stack_id stack)
{
    uint32_t found[CALLS_MAX];
    uint32_t count = 0;
    for (stack_id id = stack; id && count < CALLS_MAX;
         id = stacks_frame(&trace->stacks, id)->caller) {
        const enum frame_kind kind = kind_of(cache, trace, id);
        const bool stands_for_library =
            kind == FRAME_UNNAMED && !count &&
            !has_named_frame_in(cache, trace, id, stacks_frame(&trace->stacks, id)->module);
        if (kind != FRAME_NAMED && !stands_for_library)
            continue;
        found[count] = callee_of(cache, trace, id);
        count += !count || found[count] != found[count - 1];
    }
    if (!count && stack)
        found[count++] = callee_of(cache, trace, innermost_outside_kernel(trace, stack));
    VEC_PUSH(&cache->lists, count);
    map_put(&cache->by_stack, 0, stack, (uint32_t)cache->lists.count);
    while (count)
        VEC_PUSH(&cache->lists, found[--count]);
}

struct calls calls_of(struct calls_cache *cache, const struct trace *trace, stack_id stack)
{
    if (!cache->frame_kinds)
        cache->frame_kinds = mem_alloc(trace->stacks.frames.count + 1, sizeof *cache->frame_kinds);
    if (!map_get(&cache->by_stack, 0, stack))
        read_stack(cache, trace, stack);
    const uint32_t *list = cache->lists.items + map_get(&cache->by_stack, 0, stack);
    return (struct calls){list, list[-1]};
}

struct label calls_name(const struct calls_cache *cache, const struct trace *trace, uint32_t callee)
{
    const struct frame *frame = stacks_frame(&trace->stacks, cache->callees.items[callee].frame);
    if (!cache->callees.items[callee].is_library)
        return label("%s", names_text(&trace->names, frame->function));
    const char *module =
        frame->module ? basename(names_text(&trace->names, frame->module)) : "unknown";
    const char *suffix = strstr(module, ".so");
    return *module == '['
               ? label("%s", module)
               : label("[%.*s]", (int)(suffix ? suffix - module : (int)strlen(module)), module);
}

const char *calls_own_name(const char *name)
{
    int depth = 0;
    const char *own = name;
    for (const char *at = name; *at && *name != '['; at++) {
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
        if (!depth && (*at == ':' || *at == '.') && isalpha((unsigned char)at[1]))
            own = at + 1;
    }
    return strlen(own) < OWN_NAME_MIN ? name : own;
}

struct label calls_shorten(const char *name, int cells)
{
    const struct label brief = shorten_function(name);
    return text_width(brief.text) <= cells ? brief : label("%s", calls_own_name(brief.text));
}

void calls_cache_free(struct calls_cache *cache)
{
    VEC_FREE(&cache->callees);
    VEC_FREE(&cache->lists);
    map_free(&cache->by_name);
    map_free(&cache->by_stack);
    free(cache->frame_kinds);
    cache->frame_kinds = NULL;
}

bool calls_sample_near(const struct analysis *analysis, thread_id thread, nanos time, nanos from,
                       nanos to, struct slice *sample)
{
    if (!trace_thread(analysis->trace, thread)->samples)
        return false;
    struct cursor cursor = CURSOR(analysis->store, (struct track){TRACK_SAMPLES, thread});
    bool found = false;
    const struct slice *slice = cursor_seek_or_last(&cursor, time);
    for (int side = 0; slice && side < 2; side++, slice = cursor_previous(&cursor)) {
        if (slice->start < from || slice->start >= to ||
            (found && llabs(slice->start - time) >= llabs(sample->start - time)))
            continue;
        *sample = *slice;
        found = true;
    }
    cursor_close(&cursor);
    return found;
}
