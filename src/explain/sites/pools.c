#include "explain/sites/pools.h"

#include "explain/analysis.h"
#include "explain/sites/sites.h"

/* A stack may be missing or cut short, but one of a thread's first so many slices has a whole one.
 */
#define SLICES_EXAMINED 64

static bool has_runtime_with_pool(const struct trace *trace)
{
    name_id last_module = 0;
    struct map seen = {0};
    bool found = false;
    for (stack_id id = 1; id <= trace->stacks.frames.count && !found; id++) {
        const name_id module = stacks_frame(&trace->stacks, id)->module;
        if (module == last_module || map_get(&seen, 0, module))
            continue;
        last_module = module;
        map_put(&seen, 0, module, 1);
        found = runtime_module_has_pool(names_text(&trace->names, module));
    }
    map_free(&seen);
    return found;
}

static const struct pool_rule *rule_on_track(const struct analysis *analysis, struct track track)
{
    const struct trace *trace = analysis->trace;
    const struct pool_rule *rule = NULL;
    struct cursor cursor = CURSOR(analysis->store, track);
    const struct slice *slice = cursor_seek(&cursor, -1);
    for (int examined = 0; slice && !rule && examined < SLICES_EXAMINED; examined++) {
        rule = runtime_pool_of_stack(&trace->stacks, &trace->names, slice->stack);
        slice = cursor_next(&cursor);
    }
    cursor_close(&cursor);
    return rule;
}

static void add_thread(struct pools *pools, const struct pool_rule *rule, process_id process,
                       thread_id thread)
{
    size_t at = 0;
    while (at < pools->all.count &&
           (pools->all.items[at].rule != rule || pools->all.items[at].process != process))
        at++;
    if (at == pools->all.count)
        VEC_PUSH(&pools->all, (struct pool){.rule = rule, .process = process});
    VEC_PUSH(&pools->all.items[at].threads, thread);
    map_put(&pools->by_thread, 0, thread, (uint32_t)at + 1);
}

void pools_find(const struct analysis *analysis, struct pools *pools)
{
    if (!has_runtime_with_pool(analysis->trace))
        return;
    VEC_EACH (thread, &analysis->program.threads) {
        /* A thread that is busy throughout has only samples. */
        const struct pool_rule *rule = rule_on_track(analysis, track_of_thread(*thread));
        rule = rule ? rule : rule_on_track(analysis, (struct track){TRACK_SAMPLES, *thread});
        if (rule)
            add_thread(pools, rule, trace_thread(analysis->trace, *thread)->process, *thread);
    }
}

void pools_free(struct pools *pools)
{
    VEC_EACH (pool, &pools->all)
        VEC_FREE(&pool->threads);
    VEC_FREE(&pools->all);
    map_free(&pools->by_thread);
}

const struct pool *pools_of_thread(const struct analysis *analysis, thread_id thread)
{
    const struct pools *pools = &analysis->sites.pools;
    const uint32_t number = pools->all.count ? map_get(&pools->by_thread, 0, thread) : 0;
    return number ? &pools->all.items[number - 1] : NULL;
}

/* A thread that is being woken for a task was free when that task came. */
static bool is_busy(const struct analysis *analysis, thread_id thread, nanos time)
{
    struct slice slice;
    if (!store_slice_at(analysis->store, track_of_thread(thread), time, &slice))
        return false;
    if (slice.state == STATE_WOKEN &&
        !store_slice_at(analysis->store, track_of_thread(thread), slice.start - 1, &slice))
        return false;
    return slice.state != STATE_UNKNOWN &&
           (slice.state != STATE_WAITING || !sites_is_for_work(analysis, thread, &slice));
}

bool pools_is_full(const struct analysis *analysis, thread_id thread, nanos time)
{
    const struct pool *pool = pools_of_thread(analysis, thread);
    if (!pool)
        return false;
    VEC_EACH (member, &pool->threads)
        if (!is_busy(analysis, *member, time))
            return false;
    return true;
}
