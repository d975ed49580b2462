#include "explain/jobs/service_map.h"

#include <math.h>

#include "db/jobs.h"
#include "explain/jobs/counts.h"
#include "explain/jobs/jobs.h"
#include "explain/jobs/set_aside.h"
#include "explain/jobs/tiers.h"
#include "explain/totals/distribution.h"

struct edge {
    endpoint_id caller, callee;
    double calls, time;
    struct distribution lengths;
};

struct mapper {
    const struct analysis *analysis;
    VEC(struct edge) edges;
    struct map by_ends;
    struct counts counts;
    const struct service_total **totals; /* this and the next two are by endpoint */
    double *requests;
    bool *is_placed;
    struct service_map *map;
};

/* A service that listens on every address is called by one of them, which is another endpoint. */
static endpoint_id callee_of(const struct mapper *mapper, const struct segment *call)
{
    const endpoint_id answered = trace_thread(mapper->analysis->trace, call->answerer)->service;
    return !mapper->totals[call->peer] && mapper->totals[answered] ? answered : call->peer;
}

static void add_request(void *receiver, const struct job *request)
{
    struct mapper *mapper = receiver;
    const struct analysis *analysis = mapper->analysis;
    if (!jobs_passes(analysis, &analysis->filter, request) ||
        set_aside_framing(analysis, request) == FRAMING_STANDING)
        return;
    const double weight = counts_weight_or_estimate(&mapper->counts, request);
    mapper->requests[request->service] += weight;
    VEC_EACH (call, &request->calls) {
        const endpoint_id callee = callee_of(mapper, call);
        struct edge *edge = MAP_ITEM(&mapper->by_ends, request->service, callee, &mapper->edges,
                                     (struct edge){request->service, .callee = callee});
        const bool is_open = request->flags & JOB_UNFINISHED && call->end == request->end;
        edge->calls += weight * segment_calls(call);
        edge->time += weight * (double)(call->end - call->start);
        if (!call->total_time && !is_open && !call->is_handshake)
            distribution_add_weighted(&edge->lengths, call->end - call->start, weight);
    }
}

static int by_caller(const void *left, const void *right)
{
    const struct edge *a = left;
    const struct edge *b = right;
    if (a->caller != b->caller)
        return COMPARE(a->caller, b->caller);
    return a->time != b->time ? COMPARE(b->time, a->time) : COMPARE(a->callee, b->callee);
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by `depth`
static void place(struct mapper *mapper, struct service_node node)
{
    node.total = mapper->totals[node.endpoint];
    node.is_repeated = mapper->is_placed[node.endpoint];
    VEC_PUSH(mapper->map, node);
    if (node.is_repeated || node.depth == TIERS_MAX)
        return;
    mapper->is_placed[node.endpoint] = true;
    const size_t end = VEC_COUNT_UP_TO(&mapper->edges, caller, node.endpoint);
    size_t first = end;
    while (first && mapper->edges.items[first - 1].caller == node.endpoint)
        first--;
    for (size_t i = first; i < end; i++) {
        const struct edge *edge = &mapper->edges.items[i];
        place(mapper, (struct service_node){
                          edge->callee, node.endpoint, node.depth + 1,
                          node.continued | (uint32_t)(i + 1 < end) << (node.depth + 1),
                          .calls = llround(edge->calls), .p50 = edge->lengths.median,
                          .p99 = edge->lengths.p99, .max = edge->lengths.most,
                          .calls_a_request = edge->calls / mapper->requests[node.endpoint]});
    }
}

static bool is_called(const struct mapper *mapper, endpoint_id service)
{
    VEC_EACH (edge, &mapper->edges)
        if (edge->callee == service && edge->caller != service)
            return true;
    return false;
}

void service_map_make(const struct analysis *analysis, struct service_map *map)
{
    const size_t endpoints = analysis->trace->endpoints.count;
    struct mapper mapper = {analysis, .map = map};
    *map = (struct service_map){0};
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    mapper.totals = mem_alloc(endpoints, sizeof *mapper.totals);
    mapper.requests = mem_alloc(endpoints, sizeof *mapper.requests);
    mapper.is_placed = mem_alloc(endpoints, sizeof *mapper.is_placed);
    VEC_EACH (total, &analysis->diagnosis.services)
        mapper.totals[total->service] = total;
    counts_find(analysis, &analysis->filter, &mapper.counts);
    if (analysis->diagnosis.peers.count)
        store_each_job(analysis->store, JOB_REQUEST, analysis->filter.from, analysis->filter.to,
                       (struct job_sink){add_request, &mapper});
    VEC_EACH (edge, &mapper.edges)
        distribution_finish(&edge->lengths);
    VEC_SORT(&mapper.edges, by_caller);
    VEC_EACH (total, &analysis->diagnosis.services)
        if (!is_called(&mapper, total->service))
            place(&mapper, (struct service_node){.endpoint = total->service});
    /* What is left are services that call each other in a circle. */
    VEC_EACH (total, &analysis->diagnosis.services)
        if (!mapper.is_placed[total->service])
            place(&mapper, (struct service_node){.endpoint = total->service});
    VEC_FREE(&mapper.edges);
    map_free(&mapper.by_ends);
    counts_free(&mapper.counts);
    free(mapper.totals);
    free(mapper.requests);
    free(mapper.is_placed);
}
