#include "explain/jobs/saved_stall.h"

#include "explain/jobs/jobs.h"

struct job_candidates {
    stall_visitor *visit;
    void *context;
};

static void visit_job(void *context, const struct job *job, struct job_norm norm)
{
    const struct job_candidates *candidates = context;
    const struct stall stall = job_as_stall(job, norm);
    if (stall.thread)
        candidates->visit(candidates->context, &stall);
}

void stalls_each_candidate(const struct analysis *analysis, const struct filter *filter,
                           const struct stalls *stalls, stall_visitor *visit, void *context)
{
    struct job_candidates candidates = {visit, context};
    VEC_EACH (stall, &stalls->ranked)
        visit(context, stall);
    jobs_each(analysis, filter, JOB_REQUEST, visit_job, &candidates);
    if (jobs_choose_lead(analysis) == JOB_SPAN)
        jobs_each(analysis, filter, JOB_SPAN, visit_job, &candidates);
}

struct recall {
    const struct trace *trace;
    struct stall *stall;
};

static void match(void *context, const struct stall *stall)
{
    const struct recall *recall = context;
    const int64_t *counters = recall->trace->counters;
    if (!recall->stall->thread && stall->start == counters[COUNTER_TRIGGER_START] &&
        stall->end == counters[COUNTER_TRIGGER_END] &&
        trace_thread(recall->trace, stall->thread)->tid == counters[COUNTER_TRIGGER_TID])
        *recall->stall = *stall;
}

bool saved_stall_find(const struct analysis *analysis, const struct filter *filter,
                      const struct stalls *stalls, struct stall *stall)
{
    *stall = (struct stall){0};
    if (analysis->trace->counters[COUNTER_TRIGGER_TID])
        stalls_each_candidate(analysis, filter, stalls, match,
                              &(struct recall){analysis->trace, stall});
    return stall->thread && filter_has_object(filter, stall->object);
}
