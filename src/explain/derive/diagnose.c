/* From jobs to their causes, and from causes to findings and stalls. */
#include "explain/derive/diagnose.h"

#include <math.h>

#include "base/parallel.h"
#include "explain/findings/findings.h"
#include "explain/jobs/counts.h"
#include "explain/jobs/handlers.h"
#include "explain/jobs/saved_stall.h"
#include "explain/jobs/services.h"
#include "explain/jobs/stalls.h"
#include "explain/jobs/tiers.h"
#include "explain/totals/cpu_budget.h"

/* The smaller causes beyond these are added up by what they are, so that the sum stays whole. */
#define CAUSES_LISTED 300

struct passes {
    struct cause_gatherer gatherer;
    struct side_work side;
    struct diagnosis *diagnosis;
    struct stalls scanned;
};

enum pass {
    PASS_WALK,
    PASS_SIDE,
    PASS_SCAN,
    PASS_COUNT,
};

static void add_if_outer(void *context, const struct job *job, struct job_norm norm)
{
    struct cause_gatherer *gatherer = context;
    if (!tiers_is_inner(gatherer->analysis, gatherer->filter, job))
        causes_add_job(gatherer, job, norm);
}

static void walk_jobs(struct cause_gatherer *gatherer, struct diagnosis *diagnosis)
{
    const struct analysis *analysis = gatherer->analysis;
    diagnosis->lead = jobs_choose_lead(analysis);
    services_sum(analysis, gatherer->filter, diagnosis);
    if (!trace_has_states(analysis->trace))
        return;
    handlers_sum(analysis, gatherer->filter, diagnosis);
    const bool may_have_tiers = diagnosis->lead == JOB_REQUEST && diagnosis->services.count > 1;
    jobs_each(analysis, gatherer->filter, diagnosis->lead,
              may_have_tiers ? add_if_outer : causes_add_job, gatherer);
}

static void run_pass(void *context, size_t pass, size_t worker)
{
    (void)worker;
    struct passes *passes = context;
    struct cause_gatherer *gatherer = &passes->gatherer;
    if (pass == PASS_WALK)
        walk_jobs(gatherer, passes->diagnosis);
    else if (pass == PASS_SIDE && passes->side.run)
        passes->side.run(passes->side.context);
    else if (pass == PASS_SCAN && trace_has_states(gatherer->analysis->trace))
        stalls_scan(gatherer->analysis, gatherer->filter, &passes->scanned);
}

static void list_causes(const struct analysis *analysis, const struct causes *placed,
                        struct diagnosis *diagnosis)
{
    struct causes all = {0};
    causes_add_up(analysis, placed, BY_FAMILY, &all);
    for (size_t i = 0; i < all.count; i++) {
        struct cause *cause = &all.items[i];
        if (cause->what == WHAT_UNKNOWN)
            diagnosis->unknown_time = MIN(diagnosis->unknown_time + cause->time, NANOS_MAX);
        if (i >= CAUSES_LISTED)
            *cause = (struct cause){cause->what,          .through = cause->through,
                                    .time = cause->time,  .slow_time = cause->slow_time,
                                    .jobs = cause->jobs,  .slow_jobs = cause->slow_jobs,
                                    .steps = cause->steps};
    }
    causes_add_up(analysis, &all, BY_FAMILY, &diagnosis->causes);
    VEC_EACH (cause, &diagnosis->causes) {
        cause->jobs = MIN(cause->jobs, (double)diagnosis->jobs);
        cause->slow_jobs = MIN(cause->slow_jobs, (double)diagnosis->slow_jobs);
    }
    VEC_FREE(&all);
}

/* Counted requests for which no request in detail can stand are part of the whole all the same.
 * Returns their time as a cause. */
static struct cause add_unexplained_requests(const struct analysis *analysis,
                                             struct diagnosis *diagnosis)
{
    struct cause cause = {WHAT_UNKNOWN, .flags = CAUSE_LEFT_OUT};
    struct counts counts = {0};
    if (diagnosis->lead == JOB_REQUEST && !analysis->filter.threads && !analysis->filter.objects)
        counts_find(analysis, &analysis->filter, &counts);
    VEC_EACH (total, &diagnosis->services) {
        const struct service_count *count = counts_of(&counts, total->service);
        const bool leads = total->requests && total->inner <= total->requests / 2;
        for (size_t i = 0; count && leads && i < COUNT_OCTAVES; i++) {
            const struct count_octave *octave = &count->octaves[i];
            if (octave->unexplained == 0)
                continue;
            const double length = (double)octave->time / octave->counted;
            const nanos time = (nanos)(length * octave->unexplained);
            const bool is_slow = length >= (double)total->slow_from;
            cause.time = MIN(cause.time + time, NANOS_MAX);
            cause.jobs += octave->unexplained;
            cause.slow_time = MIN(cause.slow_time + (is_slow ? time : 0), NANOS_MAX);
            cause.slow_jobs += is_slow ? octave->unexplained : 0;
        }
    }
    counts_free(&counts);
    diagnosis->jobs += llround(cause.jobs);
    diagnosis->slow_jobs += llround(cause.slow_jobs);
    diagnosis->time = MIN(diagnosis->time + cause.time, NANOS_MAX);
    diagnosis->slow_time = MIN(diagnosis->slow_time + cause.slow_time, NANOS_MAX);
    return cause;
}

void diagnose(const struct analysis *analysis, struct side_work side, struct diagnosis *diagnosis,
              struct stalls *stalls)
{
    *diagnosis = (struct diagnosis){0};
    *stalls = (struct stalls){0};
    struct passes passes = {
        {analysis, &analysis->filter, .on_walk = stalls}, side, .diagnosis = diagnosis};
    struct causes placed = {0};
    parallel_run("Finding causes", PASS_COUNT, run_pass, &passes);
    if (!trace_has_states(analysis->trace))
        return;
    diagnosis->jobs = passes.gatherer.jobs + llround(passes.gatherer.unseen_jobs);
    diagnosis->slow_jobs = passes.gatherer.slow_jobs + llround(passes.gatherer.unseen_slow_jobs);
    diagnosis->time = passes.gatherer.time;
    diagnosis->slow_time = passes.gatherer.slow_time;
    diagnosis->longest_unwalked = passes.gatherer.longest_unwalked;
    diagnosis->walked_jobs =
        diagnosis->longest_unwalked ? passes.gatherer.walked_jobs : passes.gatherer.jobs;
    diagnosis->budget = cpu_budget_make(analysis);
    causes_finish(&passes.gatherer, &placed);
    const struct cause unexplained = add_unexplained_requests(analysis, diagnosis);
    if (unexplained.time)
        VEC_PUSH(&placed, unexplained);
    list_causes(analysis, &placed, diagnosis);
    job_counts_correct(&passes.gatherer, &placed, &diagnosis->causes);
    placed.count -= unexplained.time != 0;
    stalls_drop_paced(analysis, &passes.scanned);
    findings_find(analysis, &placed, &passes.gatherer.delays, &passes.scanned, diagnosis);
    causes_free_gatherer(&passes.gatherer);
    stalls_rank(stalls, &passes.scanned, diagnosis);
    struct stall trigger;
    if (saved_stall_find(analysis, &analysis->filter, stalls, &trigger))
        stalls_put_first(stalls, &trigger);
    VEC_FREE(&placed);
}
