/* How long jobs took, by when they began: what the Requests view and its tables are made of. */
#ifndef WW_EXPLAIN_JOBS_LATENCIES_H
#define WW_EXPLAIN_JOBS_LATENCIES_H

#include "explain/jobs/jobs.h"
#include "explain/totals/distribution.h"

/* The jobs whose lengths are shown: the kind that leads. Where that is the run, which is only one,
 * they are the requests if there are any, else the spans if there are any, else the cycles. */
enum job_kind latencies_kind(const struct analysis *analysis);
/* False if the kind is only cycles for want of anything better. */
bool latencies_matter(const struct analysis *analysis);

/* Visits those jobs that pass the filter. `about` may narrow them to a service, and to a stretch of
 * time that they touch. */
void latencies_each(const struct analysis *analysis, struct link about, job_visitor *visit,
                    void *context);

/* Only finished jobs are counted. One that began before the first column counts there. */
struct latency_grid {
    struct columns columns;
    struct latency_column {
        int64_t counts[DISTRIBUTION_BINS];
        struct distribution lengths;
        struct link longest;
    } * items;
    struct latency_column all;
};

/* Makes the grid anew, unless it has these columns already. A zeroed one has none. */
void latency_grid_fit(struct latency_grid *grid, const struct analysis *analysis,
                      endpoint_id service, struct columns columns);
void latency_grid_free(struct latency_grid *grid);

static inline bool columns_equal(struct columns a, struct columns b)
{
    return a.from == b.from && a.step == b.step && a.count == b.count;
}

static inline struct link link_to_job(const struct job *job)
{
    return link_to_moment(job_timeline(job), 0, job->start, job->end);
}

#endif
