#include "explain/jobs/services.h"

#include <math.h>

#include "db/jobs.h"
#include "explain/jobs/counts.h"
#include "explain/jobs/jobs.h"
#include "explain/jobs/set_aside.h"
#include "explain/jobs/tiers.h"

struct endpoint_sum {
    struct service_total total;
    struct distribution requests, calls;
    int64_t unframed_requests;
    nanos call_time;
    double inner;
    bool serves;
};

struct summer {
    const struct analysis *analysis;
    const struct filter *filter;
    VEC(struct endpoint_sum) sums;
    struct map by_endpoint;
    struct map connections_counted;
    bool has_followed_calls;
    struct counts counts;
};

/* Valid until the next call. */
static struct endpoint_sum *sum_of(struct summer *summer, endpoint_id endpoint)
{
    return MAP_ITEM(&summer->by_endpoint, 0, endpoint, &summer->sums,
                    (struct endpoint_sum){.total.service = endpoint});
}

static double weight_of(const struct summer *summer, const struct job *request)
{
    return counts_weight_or_estimate(&summer->counts, request);
}

static nanos add_weighted(nanos sum, nanos time, double weight)
{
    return MIN(sum + (weight == 1 ? time : (nanos)MIN((double)time * weight, (double)NANOS_MAX)),
               NANOS_MAX);
}

static void add_calls(struct summer *summer, const struct job *request)
{
    const double weight = weight_of(summer, request);
    VEC_EACH (call, &request->calls) {
        const bool is_open = request->flags & JOB_UNFINISHED && call->end == request->end;
        summer->has_followed_calls |= call->answerer != 0;
        if (call->total_time || is_open)
            continue;
        struct endpoint_sum *sum = sum_of(summer, call->peer);
        if (!call->is_handshake)
            distribution_add_weighted(&sum->calls, call->end - call->start, weight);
        sum->call_time = add_weighted(sum->call_time, call->end - call->start, weight);
    }
}

static void count_set_aside(struct summer *summer, struct endpoint_sum *sum,
                            const struct job *request, enum framing framing)
{
    sum->unframed_requests += framing == FRAMING_UNFRAMED;
    if (map_get(&summer->connections_counted, request->service, (uint64_t)request->number))
        return;
    map_put(&summer->connections_counted, request->service, (uint64_t)request->number, 1);
    sum->total.standing += framing == FRAMING_STANDING;
    sum->total.unframed += framing == FRAMING_UNFRAMED;
}

static void add_request(void *receiver, const struct job *request)
{
    struct summer *summer = receiver;
    if (!jobs_passes(summer->analysis, summer->filter, request))
        return;
    const enum framing framing = set_aside_framing(summer->analysis, request);
    if (framing != FRAMING_STANDING)
        add_calls(summer, request);
    struct endpoint_sum *sum = sum_of(summer, request->service);
    sum->serves = true;
    if (set_aside_is_uncounted(summer->analysis, request)) {
        sum->total.streams++;
        sum->total.longest_stream = MAX(sum->total.longest_stream, request->end - request->start);
        return;
    }
    if (framing != FRAMING_TIMED)
        count_set_aside(summer, sum, request, framing);
    if (framing != FRAMING_TIMED || request->flags & JOB_UNFINISHED)
        return;
    const double weight = weight_of(summer, request);
    distribution_add_weighted(&sum->requests, request->end - request->start, weight);
    sum->total.time = add_weighted(sum->total.time, request->end - request->start, weight);
    sum->total.seen++;
    sum->total.blurred += !!(request->flags & JOB_BLURRED);
    sum->total.arrivals_unseen += !!(request->flags & JOB_ARRIVAL_UNSEEN);
}

static void count_if_inner(void *receiver, const struct job *request)
{
    struct summer *summer = receiver;
    if (jobs_passes(summer->analysis, summer->filter, request) &&
        tiers_is_inner(summer->analysis, summer->filter, request))
        sum_of(summer, request->service)->inner += weight_of(summer, request);
}

/* The front door leads: it is the service with the most requests that are no other's calls. */
static int front_door_first(const void *left, const void *right)
{
    const struct service_total *a = left;
    const struct service_total *b = right;
    const bool a_is_behind = a->inner > a->requests / 2;
    const bool b_is_behind = b->inner > b->requests / 2;
    if (a_is_behind != b_is_behind)
        return COMPARE(a_is_behind, b_is_behind);
    if (a_is_behind && a->time != b->time)
        return COMPARE(b->time, a->time);
    const int order = COMPARE(b->requests + b->streams, a->requests + a->streams);
    return order ? order : COMPARE(a->service, b->service);
}

static int costliest_first(const void *left, const void *right)
{
    const struct peer_total *a = left;
    const struct peer_total *b = right;
    return a->time != b->time ? COMPARE(b->time, a->time) : COMPARE(a->peer, b->peer);
}

static struct service_total total_of_service(const struct summer *summer,
                                             const struct endpoint_sum *sum)
{
    struct service_total total = sum->total;
    const struct service_count *count =
        summer->filter->threads ? NULL : counts_of(&summer->counts, total.service);
    const struct distribution *lengths = count ? &count->lengths : &sum->requests;
    /* A health check beside a stream of gRPC says nothing of how the service does. */
    const bool has_many_streams = total.streams > total.seen / 100;
    if (sum->unframed_requests > total.seen || has_many_streams)
        return (struct service_total){total.service, .standing = total.standing,
                                      .unframed = MAX(total.unframed, 1), .streams = total.streams,
                                      .longest_stream = total.longest_stream};
    total.is_estimate =
        count ? !count->is_exact : counts_are_needed(summer->analysis, summer->filter);
    total.time = count ? count->time : total.time;
    total.inner = llround(sum->inner);
    total.requests = lengths->count;
    total.p50 = lengths->median;
    total.p99 = lengths->p99;
    total.max = lengths->most;
    total.slow_from = job_norm_of(lengths).slow_from;
    return total;
}

void services_sum(const struct analysis *analysis, const struct filter *filter,
                  struct diagnosis *diagnosis)
{
    struct summer summer = {analysis, .filter = filter};
    counts_find(analysis, filter, &summer.counts);
    VEC_EACH (count, &summer.counts.services)
        sum_of(&summer, count->service)->serves = count->lengths.count && !filter->threads;
    store_each_job(analysis->store, JOB_REQUEST, filter->from, filter->to,
                   (struct job_sink){add_request, &summer});
    if (summer.has_followed_calls)
        store_each_job(analysis->store, JOB_REQUEST, filter->from, filter->to,
                       (struct job_sink){count_if_inner, &summer});
    VEC_EACH (sum, &summer.sums) {
        distribution_finish(&sum->requests);
        distribution_finish(&sum->calls);
        const struct distribution *calls = &sum->calls;
        if (sum->serves)
            VEC_PUSH(&diagnosis->services, total_of_service(&summer, sum));
        if (calls->count)
            VEC_PUSH(&diagnosis->peers,
                     (struct peer_total){sum->total.service, calls->count, sum->call_time,
                                         calls->median, calls->p99, calls->most});
    }
    VEC_SORT(&diagnosis->services, front_door_first);
    VEC_SORT(&diagnosis->peers, costliest_first);
    counts_free(&summer.counts);
    VEC_FREE(&summer.sums);
    map_free(&summer.by_endpoint);
    map_free(&summer.connections_counted);
}
