#include "explain/jobs/latencies.h"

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
    if (analysis->trace->counters[COUNTER_REQUESTS])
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
    for (size_t column = 0; column < columns.count; column++)
        distribution_finish(&grid->items[column].lengths);
    distribution_finish(&grid->all.lengths);
}

void latency_grid_free(struct latency_grid *grid)
{
    free(grid->items);
    *grid = (struct latency_grid){0};
}
