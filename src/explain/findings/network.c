/* The numbers behind findings about the network, and the finding of a listener that drops
 * connections, which no request shows. */
#include "db/jobs.h"
#include "explain/findings/labels.h"
#include "explain/jobs/jobs.h"
#include "explain/jobs/set_aside.h"

/* Fewer connects than this are a pool's filling, and no habit. */
#define NEW_CONNECTIONS_MIN 10

/* The waits of one kind, to one peer or for the clients of one service. */
struct wait_sum {
    endpoint_id endpoint;
    enum network_wait wait;
    bool is_of_peer;
    int64_t count; /* of the calls or the answers that met it */
    int64_t amount;
    nanos time, longest;
    nanos last; /* the start of the call or the request that was last counted */
};

struct endpoint_use {
    int64_t requests;  /* that it served */
    int64_t calls;     /* to it, connects apart */
    int64_t callers;   /* requests that called it */
    int64_t reopeners; /* and that connected to it */
    nanos time;        /* in those calls, and in connects */
    nanos opening;     /* in connects, and in each new connection's calls before its last */
    int64_t last_caller, last_reopener;
    nanos last_call; /* its length, if that request had connected first; otherwise 0 */
};

struct survey {
    const struct analysis *analysis;
    const struct diagnosis *diagnosis;
    VEC(struct wait_sum) sums;
    struct map by_kind;
    struct endpoint_use *uses; /* by endpoint */
    int64_t requests;
};

static void add_wait(struct survey *survey, const struct job *request, const struct segment *wait)
{
    const endpoint_id endpoint = wait->peer ? wait->peer : request->service;
    struct wait_sum *sum =
        MAP_ITEM(&survey->by_kind, endpoint, 2U * wait->wait + !!wait->peer, &survey->sums,
                 (struct wait_sum){endpoint, wait->wait, .is_of_peer = wait->peer, .last = -1});
    const bool counts_resends = wait->wait == NETWORK_RESENT || network_wait_is_connect(wait->wait);
    const nanos message = wait->peer && wait->wait != NETWORK_WINDOW ? wait->start : request->start;
    sum->count += sum->last != message;
    sum->last = message;
    sum->amount = counts_resends ? sum->amount + wait->count : MAX(sum->amount, wait->count);
    sum->time = MIN(sum->time + wait->end - wait->start, NANOS_MAX);
    sum->longest = MAX(sum->longest, wait->end - wait->start);
}

/* `next` is a place among the request's network segments, which this moves on. */
static bool is_connect(const struct job *request, const struct segment *call, size_t *next)
{
    const struct segment_list *waits = &request->network;
    while (*next < waits->count && (!network_wait_is_connect(waits->items[*next].wait) ||
                                    waits->items[*next].end <= call->start))
        ++*next;
    return *next < waits->count && waits->items[*next].start == call->start;
}

static void add_calls(struct survey *survey, const struct job *request)
{
    size_t next = 0;
    VEC_EACH (call, &request->calls) {
        struct endpoint_use *use = &survey->uses[call->peer];
        const nanos length = call->total_time ? call->total_time : call->end - call->start;
        const bool connects = is_connect(request, call, &next);
        use->callers += use->last_caller != survey->requests;
        use->last_caller = survey->requests;
        use->time = MIN(use->time + length, NANOS_MAX);
        use->calls += connects ? 0 : segment_calls(call);
        if (connects) {
            use->reopeners += use->last_reopener != survey->requests;
            use->last_reopener = survey->requests;
            use->opening = MIN(use->opening + length, NANOS_MAX);
            use->last_call = 0;
        } else if (use->last_reopener == survey->requests) {
            use->opening = MIN(use->opening + use->last_call, NANOS_MAX);
            use->last_call = length;
        }
    }
}

static void add_request(void *receiver, const struct job *request)
{
    struct survey *survey = receiver;
    const struct analysis *analysis = survey->analysis;
    if (!jobs_passes(analysis, &analysis->filter, request) ||
        set_aside_framing(analysis, request) == FRAMING_STANDING)
        return;
    survey->requests++;
    survey->uses[request->service].requests++;
    add_calls(survey, request);
    VEC_EACH (wait, &request->network)
        add_wait(survey, request, wait);
}

static endpoint_id endpoint_named(const struct trace *trace, const char *name)
{
    for (endpoint_id id = 1; name && id < trace->endpoints.count; id++)
        if (names_text(&trace->names, trace_endpoint(trace, id)->name) == name)
            return id;
    return 0;
}

static struct fact fact_of_sum(const struct survey *survey, const struct wait_sum *sum,
                               enum fact_kind kind)
{
    const struct endpoint_use *use = &survey->uses[sum->endpoint];
    return (struct fact){kind,
                         .peer = sum->endpoint,
                         .time = sum->time / sum->count,
                         .other_time = sum->longest,
                         .count = sum->count,
                         .among = sum->is_of_peer ? use->calls : use->requests,
                         .amount = sum->amount,
                         .wait = sum->wait};
}

/* Of an answer's waits, those of the service that lost the most. */
static void note_waits(const struct survey *survey, struct cause_group *group,
                       const struct cause *cause)
{
    const endpoint_id peer = endpoint_named(survey->analysis->trace, cause->subject);
    const struct wait_sum *largest[NETWORK_WAIT_COUNT] = {0};
    VEC_EACH (sum, &survey->sums) {
        const bool is_same_place =
            peer ? sum->is_of_peer && sum->endpoint == peer : !sum->is_of_peer;
        const bool is_larger = !largest[sum->wait] || sum->time > largest[sum->wait]->time;
        if (is_same_place && is_larger && NETWORK_WAITS[sum->wait].reason == cause->reason)
            largest[sum->wait] = sum;
    }
    for (size_t wait = 0; wait < COUNT_OF(largest); wait++) {
        const bool has_own_fact =
            wait == NETWORK_LISTEN_QUEUE || wait == NETWORK_ROUND_TRIP || wait == NETWORK_CONNECT;
        if (largest[wait] && !has_own_fact)
            VEC_PUSH(&group->facts, fact_of_sum(survey, largest[wait], FACT_NETWORK_WAITS));
    }
}

static void note_peer(const struct survey *survey, struct cause_group *group, endpoint_id peer)
{
    const struct endpoint_use *use = &survey->uses[peer];
    const nanos round_trip = trace_endpoint(survey->analysis->trace, peer)->round_trip;
    if (round_trip >= LONG_ROUND_TRIP_MIN) {
        struct fact fact = {FACT_ROUND_TRIP, .peer = peer, .time = round_trip, .count = use->calls,
                            .among = use->callers};
        VEC_EACH (total, &survey->diagnosis->peers)
            fact.other_time = total->peer == peer ? total->p50 : fact.other_time;
        VEC_PUSH(&group->facts, fact);
    }
    const bool is_habit =
        use->reopeners >= NEW_CONNECTIONS_MIN && use->reopeners > use->callers / 2;
    if (is_habit && use->opening > use->time / 3)
        VEC_PUSH(&group->facts, (struct fact){FACT_NEW_CONNECTIONS, .peer = peer,
                                              .time = use->opening, .other_time = use->time,
                                              .count = use->reopeners, .among = use->callers});
}

static void note_causes(const struct survey *survey, struct cause_group *group)
{
    const struct finding *finding = &group->finding;
    const struct cause *top = finding->causes;
    const bool is_ordinary_cost = top->reason == REASON_PEER || top->reason == REASON_ROUND_TRIP ||
                                  top->reason == REASON_CONNECT;
    const endpoint_id peer =
        is_ordinary_cost ? endpoint_named(survey->analysis->trace, top->subject) : 0;
    if (peer)
        note_peer(survey, group, peer);
    for (const struct cause *cause = top; cause < top + finding->cause_count; cause++) {
        const bool is_main =
            cause == top || (cause->time > finding->time / 4 && cause->reason != top->reason);
        if (cause->what == WHAT_NETWORK && is_main)
            note_waits(survey, group, cause);
    }
}

static bool is_before_the_read(const struct cause *cause)
{
    return cause_is_queued(cause) || cause->is_behind || cause->reason == REASON_LISTEN_QUEUE;
}

/* The queue is told with the finding that has most of the time in which requests were queued. */
static void note_listen_queues(const struct survey *survey, struct cause_groups *groups)
{
    struct cause_group *group = NULL;
    VEC_EACH (each, &groups->all)
        if (!group || group_time(each, is_before_the_read) > group_time(group, is_before_the_read))
            group = each;
    const nanos queued = group ? group_time(group, is_before_the_read) : 0;
    VEC_EACH (sum, &survey->sums)
        if (sum->wait == NETWORK_LISTEN_QUEUE && queued &&
            MIN(sum->time, queued) > group->finding.time / 3)
            VEC_PUSH(&group->facts, fact_of_sum(survey, sum, FACT_LISTEN_QUEUE));
}

static bool may_have_facts(const struct cause_group *group)
{
    const struct cause *top = group->finding.causes;
    return group->causes.count && (top->what == WHAT_NETWORK || top->reason == REASON_PEER ||
                                   group_time(group, is_before_the_read));
}

static bool has_evidence(const struct trace *trace)
{
    VEC_EACH (endpoint, &trace->endpoints)
        if (endpoint->round_trip >= LONG_ROUND_TRIP_MIN)
            return true;
    return trace->counters[COUNTER_NETWORK_REQUESTS];
}

void note_network(struct cause_groups *groups)
{
    const struct analysis *analysis = groups->analysis;
    const struct trace *trace = analysis->trace;
    bool is_needed = false;
    VEC_EACH (group, &groups->all)
        is_needed |= may_have_facts(group);
    if (!is_needed)
        return;
    struct survey survey = {analysis, groups->diagnosis,
                            .uses = mem_alloc(trace->endpoints.count, sizeof *survey.uses)};
    if (groups->diagnosis->lead == JOB_REQUEST && has_evidence(trace))
        store_each_job(analysis->store, JOB_REQUEST, analysis->filter.from, analysis->filter.to,
                       (struct job_sink){add_request, &survey});
    VEC_EACH (group, &groups->all)
        note_causes(&survey, group);
    note_listen_queues(&survey, groups);
    free(survey.uses);
    VEC_FREE(&survey.sums);
    map_free(&survey.by_kind);
}

static void keep_longest(void *receiver, const struct job *request)
{
    struct job *longest = receiver;
    const bool is_longer = request->end - request->start > longest->end - longest->start;
    if (request->service == longest->service && is_longer)
        *longest = *request;
}

/* The dropped connections left no trace, so the request that queued longest then stands for them.
 */
static struct stall worst_case_of(const struct analysis *analysis, const struct overflow *overflow)
{
    struct job longest = {.service = overflow->service};
    store_each_job(analysis->store, JOB_REQUEST, overflow->start, overflow->end + 1,
                   (struct job_sink){keep_longest, &longest});
    return longest.thread ? job_as_stall(&longest, (struct job_norm){0}) : (struct stall){0};
}

static bool is_chosen(const struct analysis *analysis, const struct overflow *overflow)
{
    const struct trace *trace = analysis->trace;
    const struct filter *filter = &analysis->filter;
    const process_id server = trace_endpoint(trace, overflow->service)->process;
    bool is_ours = false;
    VEC_EACH (thread, &analysis->program.threads)
        is_ours |= trace_thread(trace, *thread)->service == overflow->service ||
                   (server && trace_thread(trace, *thread)->process == server);
    return is_ours && filter_has_service(filter, overflow->service) && !filter->objects;
}

struct overflow_sum {
    const struct overflow *worst; /* NULL if the service is not being analysed */
    int64_t drops, bursts;
    nanos last_end;
};

void find_overflows(struct cause_groups *groups)
{
    const struct analysis *analysis = groups->analysis;
    VEC(struct overflow_sum) sums = {0};
    struct map by_service = {0};
    VEC_EACH (overflow, &analysis->trace->overflows) {
        if (overflow->end < analysis->filter.from || overflow->start >= analysis->filter.to)
            continue;
        struct overflow_sum *sum = MAP_ITEM(
            &by_service, 0, overflow->service, &sums,
            (struct overflow_sum){.worst = is_chosen(analysis, overflow) ? overflow : NULL});
        sum->drops = MIN(sum->drops + overflow->drops, NANOS_MAX / SYN_TIME_OUT);
        sum->bursts += !sum->bursts || overflow->start - sum->last_end > DELAY_MIN;
        sum->last_end = overflow->end;
        if (sum->worst && overflow->drops > sum->worst->drops)
            sum->worst = overflow;
    }
    VEC_EACH (sum, &sums) {
        if (!sum->worst)
            continue;
        struct cause_group *group = groups_add(groups);
        group->finding.cost = sum->drops * SYN_TIME_OUT;
        group->finding.inferred = !trace_saw(analysis->trace, CAPABILITY_LISTENERS);
        group->finding.worst = worst_case_of(analysis, sum->worst);
        group_label(group, FINDING_NETWORK,
                    (struct fact){FACT_OVERFLOWS, .peer = sum->worst->service, .count = sum->drops,
                                  .among = sum->bursts});
    }
    VEC_FREE(&sums);
    map_free(&by_service);
}
