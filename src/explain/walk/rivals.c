#include "explain/walk/rivals.h"

/* A shorter wait goes to whoever had the CPU first, which saves reading the CPU's track. */
#define LOOKUP_MIN (200 * MICROSECOND)

void rivals_each(const struct analysis *analysis, const struct slice *wait, rival_visitor *visit,
                 void *context)
{
    const struct track cpu = {TRACK_CPU, wait->cpu};
    const bool is_long = wait->end - wait->start >= LOOKUP_MIN;
    struct slice ran;
    nanos at = wait->start;
    for (; is_long && at < wait->end && store_slice_at(analysis->store, cpu, at, &ran);
         at = MIN(ran.end, wait->end))
        visit(context, ran.thread == wait->thread ? 0 : ran.thread, MIN(ran.end, wait->end) - at);
    if (at < wait->end)
        visit(context, at == wait->start ? wait->rival : 0, wait->end - at);
}

struct rival_search {
    const struct analysis *analysis;
    VEC(struct rival_time {
        thread_id first;
        nanos time;
    })
    families;
    struct map by_family;
};

static void add_time(void *context, thread_id rival, nanos time)
{
    struct rival_search *search = context;
    const thread_id family = search->analysis->families[rival].first;
    struct rival_time *sum = MAP_ITEM(&search->by_family, 0, family, &search->families,
                                      (struct rival_time){.first = rival});
    sum->time += time;
}

thread_id rivals_main(const struct analysis *analysis, const struct slice *wait)
{
    if (wait->end - wait->start < LOOKUP_MIN)
        return wait->rival;
    struct rival_search search = {.analysis = analysis};
    struct rival_time most = {0};
    rivals_each(analysis, wait, add_time, &search);
    VEC_EACH (family, &search.families)
        most = family->time > most.time ? *family : most;
    VEC_FREE(&search.families);
    map_free(&search.by_family);
    return most.first;
}
