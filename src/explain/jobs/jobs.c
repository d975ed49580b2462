#include "explain/jobs/jobs.h"

#include "base/memo.h"
#include "db/jobs.h"
#include "explain/jobs/counts.h"
#include "explain/jobs/cycles.h"
#include "explain/jobs/set_aside.h"
#include "explain/thresholds.h"
#include "explain/totals/distribution.h"

/* Requests with less than this percentage of a run's CPU time are not what it is for. */
#define INCIDENTAL_SHARE 5

struct job_scan {
    const struct analysis *analysis;
    const struct filter *filter;
    VEC(struct distribution)
    groups; /* the lengths of one service's requests, or one name's spans */
    struct map by_key;
    struct counts counts;
    nanos last_end;
    bool has_streams;
    bool is_borrowed; /* from the analysis, which keeps the groups of the whole trace */
    job_visitor *visit;
    void *context;
};

bool jobs_passes(const struct analysis *analysis, const struct filter *filter,
                 const struct job *job)
{
    const bool *members = analysis->program.members;
    const bool has_thread = filter_has_thread(filter, job->thread) ||
                            filter_has_thread(filter, job->first_thread) ||
                            filter_has_thread(filter, job_timeline(job));
    const bool has_service = job->kind != JOB_REQUEST || filter_has_service(filter, job->service);
    return (members[job->thread] || members[job->first_thread]) && has_thread && has_service;
}

static bool is_wanted(const struct job_scan *scan, const struct job *job)
{
    return jobs_passes(scan->analysis, scan->filter, job) &&
           set_aside_framing(scan->analysis, job) == FRAMING_TIMED;
}

/* A request is compared with all of its service's, or a name that is always slow would never be. */
static uint32_t group_key(const struct job_scan *scan, const struct job *job)
{
    return job->name && job->kind != JOB_REQUEST
               ? stacks_frame(&scan->analysis->trace->stacks, job->name)->function
               : job->service;
}

static struct distribution *group_of(struct job_scan *scan, const struct job *job)
{
    const uint32_t key = group_key(scan, job);
    return MAP_ITEM(&scan->by_key, 0, key, &scan->groups, (struct distribution){0});
}

static void measure(void *receiver, const struct job *job)
{
    struct job_scan *scan = receiver;
    if (!is_wanted(scan, job))
        return;
    struct distribution *group = group_of(scan, job);
    scan->has_streams |= job->flags & JOB_UNCOUNTED;
    scan->last_end = MAX(scan->last_end, job->end);
    if (!(job->flags & JOB_UNFINISHED) && !set_aside_is_uncounted(scan->analysis, job))
        distribution_add(group, job->end - job->start);
}

static struct job_scan measure_anew(const struct analysis *analysis, const struct filter *filter,
                                    enum job_kind kind)
{
    struct job_scan scan = {analysis, .filter = filter};
    store_each_job(analysis->store, kind, filter->from, filter->to,
                   (struct job_sink){measure, &scan});
    VEC_EACH (group, &scan.groups)
        distribution_finish(group);
    if (kind == JOB_REQUEST)
        counts_find(analysis, filter, &scan.counts);
    VEC_EACH (count, &scan.counts.services)
        if (count->lengths.count)
            *group_of(&scan, &(struct job){.service = count->service}) = count->lengths;
    return scan;
}

static void scan_free(void *context)
{
    struct job_scan *scan = context;
    if (scan->is_borrowed)
        return;
    VEC_FREE(&scan->groups);
    map_free(&scan->by_key);
    counts_free(&scan->counts);
}

static void measure_unfiltered(void *scan, const void *analysis, uint32_t kind)
{
    *(struct job_scan *)scan = measure_anew(analysis, &FILTER_EMPTY, (enum job_kind)kind);
}

static struct job_scan measure_groups(const struct analysis *analysis, const struct filter *filter,
                                      enum job_kind kind)
{
    static const struct memo_type UNFILTERED = {sizeof(struct job_scan), measure_unfiltered,
                                                scan_free};
    if (!filter_is_empty(filter))
        return measure_anew(analysis, filter, kind);
    struct job_scan scan =
        *(const struct job_scan *)memos_get(analysis->memos, &UNFILTERED, kind, analysis);
    scan.analysis = analysis;
    scan.filter = filter;
    scan.is_borrowed = true;
    return scan;
}

/* A batch job may use sockets of its own on the way, as Python's pools do to start their workers,
 * and as a compiler's cache does. Those requests are a trifle beside the work. */
static bool are_incidental(const struct analysis *analysis, const struct job_scan *requests)
{
    const struct program *program = &analysis->program;
    double in_requests = 0;
    double running = 0;
    VEC_EACH (group, &requests->groups)
        in_requests += group->mean * (double)group->count;
    VEC_EACH (id, &program->threads)
        running += (double)trace_thread(analysis->trace, *id)->running;
    const bool is_busy = running > (double)(program->end - program->start) / 2;
    return program->exits && is_busy && in_requests < running / 100 * INCIDENTAL_SHARE;
}

static bool has_jobs(const struct analysis *analysis, enum job_kind kind)
{
    const struct program *program = &analysis->program;
    struct job_scan scan = measure_groups(analysis, &FILTER_EMPTY, kind);
    int64_t count = 0;
    VEC_EACH (group, &scan.groups)
        count += group->count;
    const bool saw_birth = trace_process(analysis->trace, program->key.process)->born;
    const bool all_are_early =
        scan.last_end - program->start < (program->end - program->start) / 100 * STARTUP_SHARE;
    const bool only_start_up =
        kind == JOB_REQUEST && count <= STARTUP_REQUESTS_MAX && saw_birth && all_are_early;
    const bool incidental = kind == JOB_REQUEST && saw_birth && are_incidental(analysis, &scan);
    const bool any = scan.groups.count && !incidental;
    scan_free(&scan);
    return scan.has_streams || (any && !only_start_up);
}

/* For a trace that does not tell the main thread. 0 unless all the threads exit. */
static thread_id last_to_exit(const struct analysis *analysis)
{
    thread_id last = 0;
    VEC_EACH (id, &analysis->program.threads) {
        const struct thread *thread = trace_thread(analysis->trace, *id);
        if (!thread->exited)
            return 0;
        last = !last || thread->end > trace_thread(analysis->trace, last)->end ? *id : last;
    }
    return last;
}

static thread_id finisher_of_run(const struct analysis *analysis)
{
    const struct program *program = &analysis->program;
    const thread_id last = program->exits || program->end_chosen ? 0 : last_to_exit(analysis);
    return last ? last : program->key.end_thread;
}

/* Such a server has no job to explain, and its threads' cycles would only bring those waits back.
 */
static bool only_waits_by_design(const struct analysis *analysis)
{
    VEC_EACH (connection, &analysis->set_aside.all)
        if (connection->framing == FRAMING_STANDING)
            return !trace_process(analysis->trace, analysis->program.key.process)->born;
    return false;
}

enum job_kind jobs_choose_lead(const struct analysis *analysis)
{
    const struct program *program = &analysis->program;
    if (program->key.jobs)
        return (enum job_kind)(program->key.jobs - 1);
    if (has_jobs(analysis, JOB_REQUEST) || only_waits_by_design(analysis))
        return JOB_REQUEST;
    /* A run cannot be followed across a stretch that was left out. */
    const bool has_end = program->exits || program->end_chosen || last_to_exit(analysis);
    if (has_end && !counts_are_needed(analysis, &FILTER_EMPTY))
        return JOB_RUN;
    return has_jobs(analysis, JOB_SPAN) ? JOB_SPAN : JOB_CYCLE;
}

static void visit_record(void *receiver, const struct job *job)
{
    struct job_scan *scan = receiver;
    /* A group is missing only if the measuring was cancelled. */
    const uint32_t group = map_get(&scan->by_key, 0, group_key(scan, job));
    if (!group || !is_wanted(scan, job))
        return;
    struct job_norm norm = job_norm_of(&scan->groups.items[group - 1]);
    norm.others = counts_weight(&scan->counts, job) - 1;
    if (set_aside_is_uncounted(scan->analysis, job))
        norm = (struct job_norm){.slow_from = 1};
    scan->visit(scan->context, job, norm);
}

void jobs_each(const struct analysis *analysis, const struct filter *filter, enum job_kind kind,
               job_visitor *visit, void *context)
{
    const struct program *program = &analysis->program;
    if (kind == JOB_RUN) {
        const thread_id finisher = finisher_of_run(analysis);
        const nanos start = MAX(program->start, filter->from);
        const nanos end = MIN(trace_thread(analysis->trace, finisher)->end, filter->to);
        const struct job run = job_on_thread(JOB_RUN, finisher, start, end);
        if (start < end)
            visit(context, &run, (struct job_norm){0});
    } else if (kind == JOB_CYCLE) {
        cycles_each(analysis, filter, visit, context);
    } else {
        struct job_scan scan = measure_groups(analysis, filter, kind);
        scan.visit = visit;
        scan.context = context;
        store_each_job(analysis->store, kind, filter->from, filter->to,
                       (struct job_sink){visit_record, &scan});
        scan_free(&scan);
    }
}

struct stall job_as_stall(const struct job *job, struct job_norm norm)
{
    return (struct stall){.start = job->start,
                          .end = job->end,
                          .typical = norm.median,
                          .thread = job_timeline(job),
                          .kind = job->kind == JOB_REQUEST ? STALL_REQUEST
                                  : job->kind == JOB_SPAN  ? STALL_SPAN
                                                           : STALL_BUSY};
}

struct job_search {
    const struct stall *stall;
    struct kept_job *found;
};

static void take_if_same(void *receiver, const struct job *job)
{
    const struct job_search *search = receiver;
    const struct stall *stall = search->stall;
    const bool has_thread = job->thread == stall->thread || job_timeline(job) == stall->thread;
    if (job->start == stall->start && job->end == stall->end && has_thread)
        job_keep(search->found, job);
}

enum job_kind job_kind_of_stretch(const struct analysis *analysis)
{
    return analysis->diagnosis.lead == JOB_RUN ? JOB_RUN : JOB_CYCLE;
}

bool job_of_stall(const struct analysis *analysis, const struct stall *stall, struct kept_job *kept)
{
    const enum job_kind kind = stall->kind == STALL_REQUEST ? JOB_REQUEST : JOB_SPAN;
    kept->job =
        job_on_thread(job_kind_of_stretch(analysis), stall->thread, stall->start, stall->end);
    if (stall_is_request_or_span(stall->kind))
        store_each_job(analysis->store, kind, stall->end - 1, stall->end + 1,
                       (struct job_sink){take_if_same, &(struct job_search){stall, kept}});
    return kept->job.kind == kind;
}
