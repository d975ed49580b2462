#include "explain/causes/series.h"

#include "explain/causes/trails.h"
#include "explain/sites/sites.h"

/* An ordinary request makes a dozen different calls, and a loop over rows makes far more. */
#define SERIES_CALLS_MIN 20

struct series_search {
    VEC(struct series) all;
    struct map by_place; /* within a peer */
    struct map latest;   /* by peer: the series that its last call joined */
};

/* A call with no stack is taken to come from where the last one to that peer did. */
static struct series *series_for(struct series_search *search, const struct analysis *analysis,
                                 const struct segment *call)
{
    const stack_id place = sites_place(analysis, call->stack);
    const uint64_t key = trail_key(analysis, place, true);
    const uint32_t latest = map_get(&search->latest, 0, call->peer);
    const bool has_no_place_yet = latest && !search->all.items[latest - 1].place;
    uint32_t number =
        key && !has_no_place_yet ? map_get(&search->by_place, call->peer, key) : latest;
    if (!number) {
        VEC_PUSH(&search->all, (struct series){call->start, call->start, .peer = call->peer});
        number = (uint32_t)search->all.count;
    }
    struct series *series = &search->all.items[number - 1];
    series->place = series->place ? series->place : place;
    map_put(&search->by_place, call->peer, key, number);
    map_put(&search->latest, 0, call->peer, number);
    return series;
}

struct series series_find(const struct analysis *analysis, const struct job *request)
{
    struct series longest = {0};
    if (request->calls.count < SERIES_CALLS_MIN)
        return longest;
    struct series_search search = {0};
    VEC_EACH (call, &request->calls) {
        struct series *series = series_for(&search, analysis, call);
        /* Calls that are open together are no series. */
        series->calls += call->start >= series->end ? segment_calls(call) : 0;
        series->end = call->end;
    }
    VEC_EACH (series, &search.all)
        if (series->calls >= SERIES_CALLS_MIN &&
            series->end - series->start > longest.end - longest.start)
            longest = *series;
    VEC_FREE(&search.all);
    map_free(&search.by_place);
    map_free(&search.latest);
    return longest;
}
