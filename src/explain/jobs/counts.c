#include "explain/jobs/counts.h"

#include "base/memo.h"
#include "db/jobs.h"
#include "explain/jobs/set_aside.h"

struct counter_of_seen {
    const struct analysis *analysis;
    struct counts *counts;
};

static size_t octave_of(nanos length)
{
    return (size_t)(63 - __builtin_clzll((uint64_t)MAX(length, 1)));
}

static struct service_count *find(const struct counts *counts, endpoint_id service)
{
    const uint32_t number = map_get(&counts->by_service, 0, service);
    return number ? &counts->services.items[number - 1] : NULL;
}

const struct service_count *counts_of(const struct counts *counts, endpoint_id service)
{
    return find(counts, service);
}

static bool is_of_program(const struct analysis *analysis, endpoint_id service)
{
    const struct trace *trace = analysis->trace;
    const thread_id main = trace_endpoint_main(trace, service);
    return main ? analysis->program.members[main] : !trace->counters[COUNTER_WHOLE_MACHINE];
}

static bool is_sampled(const struct counts *counts, const struct job *request)
{
    return detail_at(counts->detail, request->start) == DETAIL_WHOLE;
}

static void note_seen(void *receiver, const struct job *request)
{
    const struct counter_of_seen *counter = receiver;
    struct service_count *count = find(counter->counts, request->service);
    if (!count || request->flags & (JOB_UNFINISHED | JOB_UNCOUNTED))
        return;
    struct count_octave *octave = &count->octaves[octave_of(request->end - request->start)];
    const bool is_timed = set_aside_framing(counter->analysis, request) == FRAMING_TIMED;
    *(is_timed ? &octave->seen : &octave->set_aside) += 1;
    octave->sampled += is_timed && is_sampled(counter->counts, request);
}

static bool has_detail(const struct service_count *count, size_t octave)
{
    return octave < COUNT_OCTAVES && count->octaves[octave].seen + count->octaves[octave].set_aside;
}

/* A count and the detail may put one request on either side of an octave's edge. */
static size_t octave_that_stands_for(const struct service_count *count, size_t octave)
{
    if (has_detail(count, octave))
        return octave;
    if (octave && has_detail(count, octave - 1))
        return octave - 1;
    return has_detail(count, octave + 1) ? octave + 1 : octave;
}

double counts_share_in_time(const struct request_count *row, nanos from, nanos to)
{
    if (row->end <= row->start)
        return row->end > from && row->end <= to;
    return (double)nanos_overlap(row->start, row->end, from, to) / (double)(row->end - row->start);
}

/* The kernel counts long polls too. They are taken to have the same share among all requests of a
 * length as among those that were seen. */
double counts_share_of_row(const struct service_count *count, const struct request_count *row,
                           nanos from, nanos to)
{
    const struct count_octave *octave =
        &count->octaves[octave_that_stands_for(count, octave_of(counts_length_of_row(row)))];
    const double timed =
        octave->set_aside ? (double)octave->seen / (double)(octave->seen + octave->set_aside) : 1;
    return timed * counts_share_in_time(row, from, to);
}

static void add_row(struct service_count *count, const struct request_count *row,
                    const struct filter *filter)
{
    const nanos length = counts_length_of_row(row);
    const double in_time = counts_share_in_time(row, filter->from, filter->to);
    const double requests = counts_share_of_row(count, row, filter->from, filter->to) * row->count;
    const nanos time = (nanos)MIN(requests * (double)length, (double)NANOS_MAX);
    struct count_octave *octave = &count->octaves[octave_that_stands_for(count, octave_of(length))];
    count->is_exact &= in_time == 0 || in_time == 1;
    distribution_add_weighted(&count->lengths, length, requests);
    octave->counted += requests;
    octave->time = MIN(octave->time + time, NANOS_MAX);
    count->time = MIN(count->time + time, NANOS_MAX);
}

/* The flight recorder takes no samples, and what it saves is about its stall. */
static void weigh(const struct analysis *analysis, struct count_octave *octave)
{
    const double unseen = MAX(octave->counted - (double)octave->seen, 0);
    octave->weight = 1;
    if (analysis->trace->counters[COUNTER_TRIGGER_TID] || unseen == 0)
        return;
    if (octave->sampled)
        octave->weight += unseen / (double)octave->sampled;
    else if (unseen <= (double)octave->seen)
        octave->weight += unseen / (double)octave->seen;
    else
        octave->unexplained = unseen;
}

static void work_out(const struct analysis *analysis, const struct filter *filter,
                     struct counts *counts)
{
    const struct request_counts *rows = &analysis->trace->request_counts;
    *counts =
        (struct counts){.detail = &analysis->trace->detail, .from = filter->from, .to = filter->to};
    if (!rows->count || !counts_are_needed(analysis, filter))
        return;
    VEC_EACH (row, rows)
        if (filter_has_service(filter, row->service) && is_of_program(analysis, row->service))
            (void)MAP_ITEM(&counts->by_service, 0, row->service, &counts->services,
                           (struct service_count){row->service, .is_exact = true});
    store_each_job(analysis->store, JOB_REQUEST, filter->from, filter->to,
                   (struct job_sink){note_seen, &(struct counter_of_seen){analysis, counts}});
    VEC_EACH (row, rows)
        if (find(counts, row->service))
            add_row(find(counts, row->service), row, filter);
    VEC_EACH (count, &counts->services) {
        distribution_finish(&count->lengths);
        for (size_t i = 0; i < COUNT_OCTAVES; i++)
            weigh(analysis, &count->octaves[i]);
    }
}

static void make_unfiltered(void *counts, const void *analysis, uint32_t key)
{
    (void)key;
    work_out(analysis, &FILTER_EMPTY, counts);
}

static void free_unfiltered(void *counts)
{
    counts_free(counts);
}

void counts_find(const struct analysis *analysis, const struct filter *filter,
                 struct counts *counts)
{
    static const struct memo_type UNFILTERED = {sizeof *counts, make_unfiltered, free_unfiltered};
    if (!filter_is_empty(filter)) {
        work_out(analysis, filter, counts);
        return;
    }
    *counts = *(const struct counts *)memos_get(analysis->memos, &UNFILTERED, 0, analysis);
    counts->is_borrowed = true;
}

void counts_free(struct counts *counts)
{
    if (counts->is_borrowed)
        return;
    VEC_FREE(&counts->services);
    map_free(&counts->by_service);
}

double counts_weight(const struct counts *counts, const struct job *request)
{
    const struct service_count *count =
        counts->services.count ? find(counts, request->service) : NULL;
    if (!count || request->flags & (JOB_UNFINISHED | JOB_UNCOUNTED))
        return 1;
    const struct count_octave *octave = &count->octaves[octave_of(request->end - request->start)];
    return !octave->sampled || is_sampled(counts, request) ? octave->weight : 1;
}

double counts_weight_or_estimate(const struct counts *counts, const struct job *request)
{
    if (counts->services.count)
        return counts_weight(counts, request);
    return detail_sample_weight(counts->detail, request->start, counts->from, counts->to);
}
