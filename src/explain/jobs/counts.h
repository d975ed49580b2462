/* What the counts of a recording with a budget say of each service: how long all its requests took,
 * and how many of them each request that was seen in detail stands for.
 *
 * Detail favours slow requests, so a request stands only for those of about its own length. One
 * that was seen only because it was slow, or was beside a slow one, may be unlike the rest even so.
 * It stands for itself, unless most of its length were seen:
 *
 *     length                  0.25 ms    1 ms   16 ms   128 ms
 *     counted                 400,000     840      90       12
 *     seen in fair samples      4,000       8       0        0
 *     seen around slow ones         0      40      10       10
 *     weights                     100  100, 1       1      1.2
 *     unexplained                   0       0      80        0 */
#ifndef WW_EXPLAIN_JOBS_COUNTS_H
#define WW_EXPLAIN_JOBS_COUNTS_H

#include "explain/analysis.h"
#include "explain/totals/distribution.h"

/* Lengths are told apart by their highest bit. */
#define COUNT_OCTAVES 64

struct service_count {
    endpoint_id service;
    bool is_exact;               /* the filter cuts through no count */
    struct distribution lengths; /* finished; less the requests that are set aside */
    nanos time;
    struct count_octave {
        int64_t seen, set_aside;
        int64_t sampled; /* those of `seen` that began in a fair sample */
        double counted, unexplained;
        double weight; /* of the sampled ones; or of all, if there are none */
        nanos time;
    } octaves[COUNT_OCTAVES];
};

/* A zeroed one is empty, as it is for a recording that left nothing out or has no counts. */
struct counts {
    VEC(struct service_count) services;
    struct map by_service;
    const struct detail_stretches *detail;
    bool is_borrowed; /* from the analysis, which keeps those of the whole trace */
    nanos from, to;   /* the filter's */
};

/* Of the program's services, in the filter's time. */
void counts_find(const struct analysis *analysis, const struct filter *filter,
                 struct counts *counts);
void counts_free(struct counts *counts);
/* NULL if the service has none. */
const struct service_count *counts_of(const struct counts *counts, endpoint_id service);
/* How many requests this one stands for, itself included. */
double counts_weight(const struct counts *counts, const struct job *request);
/* The same, or where nothing was counted, by the share of the time that was sampled. */
double counts_weight_or_estimate(const struct counts *counts, const struct job *request);
/* The share of a row that lies in that time. */
double counts_share_in_time(const struct request_count *row, nanos from, nanos to);
/* The same, less what is taken to be set aside. */
double counts_share_of_row(const struct service_count *count, const struct request_count *row,
                           nanos from, nanos to);

static inline nanos counts_length_of_row(const struct request_count *row)
{
    return row->least + (row->most - row->least) / 2;
}

/* Whether any of the filter's time was left out. */
static inline bool counts_are_needed(const struct analysis *analysis, const struct filter *filter)
{
    return detail_time(&analysis->trace->detail, DETAIL_NONE, filter->from, filter->to) > 0;
}

#endif
