#include "explain/jobs/latencies.h"

#include "explain/jobs/counts.h"

static bool has_spans(const struct analysis *analysis)
{
    VEC_EACH (lane, &analysis->trace->lanes)
        if (lane->kind != LANE_COUNTER && analysis->program.members[lane->thread])
            return true;
    return false;
}

enum job_kind latencies_kind(const struct analysis *analysis)
{
    if (analysis->diagnosis.lead != JOB_RUN)
        return analysis->diagnosis.lead;
    if (analysis->trace->counters[COUNTER_REQUESTS] || analysis->trace->request_counts.count)
        return JOB_REQUEST;
    return has_spans(analysis) ? JOB_SPAN : JOB_CYCLE;
}

bool latencies_matter(const struct analysis *analysis)
{
    const bool has_jobs =
        analysis->diagnosis.lead == JOB_CYCLE || latencies_kind(analysis) != JOB_CYCLE;
    return has_jobs && trace_has_states(analysis->trace);
}

struct narrowing {
    endpoint_id service;
    job_visitor *visit;
    void *context;
};

static void visit_of_service(void *context, const struct job *job, struct job_norm norm)
{
    const struct narrowing *narrowing = context;
    if (!narrowing->service || job->service == narrowing->service)
        narrowing->visit(narrowing->context, job, norm);
}

void latencies_each(const struct analysis *analysis, struct link about, job_visitor *visit,
                    void *context)
{
    struct filter filter = analysis->filter;
    filter.from = MAX(filter.from, about.from);
    filter.to = about.to ? MIN(filter.to, about.to) : filter.to;
    jobs_each(analysis, &filter, latencies_kind(analysis), visit_of_service,
              &(struct narrowing){about.service, visit, context});
}

static void count_in(struct latency_column *column, const struct job *job)
{
    const nanos length = job->end - job->start;
    if (!column->lengths.count || length > column->lengths.most)
        column->longest = link_to_job(job);
    column->counts[distribution_bin(length)]++;
    distribution_add(&column->lengths, length);
}

static void count_job(void *context, const struct job *job, struct job_norm norm)
{
    (void)norm;
    struct latency_grid *grid = context;
    const nanos column = (job->start - grid->columns.from) / grid->columns.step;
    if (job->flags & JOB_UNFINISHED)
        return;
    count_in(&grid->items[CLAMP(column, 0, (nanos)grid->columns.count - 1)], job);
    count_in(&grid->all, job);
}

static void count_many(struct latency_column *column, nanos length, double count)
{
    const int64_t before = column->lengths.count;
    distribution_add_weighted(&column->lengths, length, count);
    column->counts[distribution_bin(length)] += column->lengths.count - before;
}

/* A count does not say when its requests came, so they are spread evenly over its time. */
static void count_row(struct latency_grid *grid, const struct service_count *count,
                      const struct request_count *row)
{
    const struct columns columns = grid->columns;
    const nanos length = counts_length_of_row(row);
    const nanos first = MAX((row->start - columns.from) / columns.step, 0);
    const nanos last = MIN((row->end - columns.from) / columns.step, (nanos)columns.count - 1);
    double due = 0.5;
    for (nanos column = first; column <= last; column++) {
        const nanos from = columns.from + column * columns.step;
        due += counts_share_of_row(count, row, from, from + columns.step) * row->count;
        const int64_t whole = (int64_t)due;
        count_many(&grid->items[column], length, (double)whole);
        count_many(&grid->all, length, (double)whole);
        due -= (double)whole;
    }
}

static void forget_lengths(struct latency_column *column)
{
    distribution_finish(&column->lengths);
    *column = (struct latency_column){.longest = column->longest};
}

/* The requests that were seen in detail leave only their links. */
static void take_counts(struct latency_grid *grid, const struct analysis *analysis,
                        endpoint_id service)
{
    struct counts counts = {0};
    if (!analysis->filter.threads && latencies_kind(analysis) == JOB_REQUEST)
        counts_find(analysis, &analysis->filter, &counts);
    const nanos end = grid->columns.from + grid->columns.step * (nanos)grid->columns.count;
    const bool lacks_detail =
        detail_time(&analysis->trace->detail, DETAIL_NONE, grid->columns.from, end) > 0;
    if (counts.services.count && lacks_detail) {
        for (size_t column = 0; column < grid->columns.count; column++)
            forget_lengths(&grid->items[column]);
        forget_lengths(&grid->all);
        VEC_EACH (row, &analysis->trace->request_counts)
            if (counts_of(&counts, row->service) && (!service || row->service == service))
                count_row(grid, counts_of(&counts, row->service), row);
    }
    counts_free(&counts);
}

void latency_grid_fit(struct latency_grid *grid, const struct analysis *analysis,
                      endpoint_id service, struct columns columns)
{
    const struct link about = {.from = columns.from,
                               .to = columns.from + columns.step * (nanos)columns.count,
                               .service = service};
    if (columns_equal(grid->columns, columns))
        return;
    latency_grid_free(grid);
    *grid = (struct latency_grid){columns, .items = mem_alloc(columns.count, sizeof *grid->items)};
    latencies_each(analysis, about, count_job, grid);
    take_counts(grid, analysis, service);
    for (size_t column = 0; column < columns.count; column++)
        distribution_finish(&grid->items[column].lengths);
    distribution_finish(&grid->all.lengths);
}

void latency_grid_free(struct latency_grid *grid)
{
    free(grid->items);
    *grid = (struct latency_grid){0};
}
