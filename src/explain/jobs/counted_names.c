#include "explain/jobs/counted_names.h"

#include "db/jobs.h"
#include "explain/jobs/counts.h"
#include "explain/jobs/set_aside.h"

enum sighting {
    SEEN_TIMED = 1 << 0,
    SEEN_SET_ASIDE = 1 << 1,
};

struct sightings {
    const struct analysis *analysis;
    struct map by_name; /* to a set of enum sighting, within each service */
};

static void note_sighting(void *receiver, const struct job *request)
{
    struct sightings *sightings = receiver;
    const bool is_timed = set_aside_framing(sightings->analysis, request) == FRAMING_TIMED;
    const uint32_t before = map_get(&sightings->by_name, request->service, request->name);
    map_put(&sightings->by_name, request->service, request->name,
            before | (is_timed ? SEEN_TIMED : SEEN_SET_ASIDE));
}

/* A name tells a BRPOP from a slow command of the same length, which the length alone cannot. */
static double share_of_row(const struct sightings *sightings, const struct service_count *count,
                           const struct request_count *row, const struct filter *filter)
{
    const uint32_t seen = map_get(&sightings->by_name, row->service, row->name);
    if (seen == SEEN_SET_ASIDE)
        return 0;
    return seen == SEEN_TIMED ? counts_share_in_time(row, filter->from, filter->to)
                              : counts_share_of_row(count, row, filter->from, filter->to);
}

void counted_names_each(const struct analysis *analysis, const struct filter *filter,
                        struct map *services, counted_name_taker *take, void *receiver)
{
    const struct request_counts *rows = &analysis->trace->request_counts;
    bool has_names = false;
    VEC_EACH (row, rows)
        has_names |= row->name != 0;
    /* A count does not say which thread served a request. */
    if (!has_names || filter->threads)
        return;
    struct counts counts;
    struct sightings sightings = {.analysis = analysis};
    counts_find(analysis, filter, &counts);
    VEC_EACH (row, rows)
        if (row->name && counts_of(&counts, row->service))
            map_put(services, 0, row->service, true);
    if (analysis->set_aside.all.count)
        store_each_job(analysis->store, JOB_REQUEST, filter->from, filter->to,
                       (struct job_sink){note_sighting, &sightings});
    VEC_EACH (row, rows) {
        const double share =
            map_get(services, 0, row->service)
                ? share_of_row(&sightings, counts_of(&counts, row->service), row, filter)
                : 0;
        if (share > 0)
            take(receiver, row, share * row->count);
    }
    map_free(&sightings.by_name);
    counts_free(&counts);
}
