#include "analysis/analysis.h"

#include <string.h>

#include "analysis/walk/walk.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "db/writer.h"

static void derive_path(const struct analysis *analysis)
{
    const struct program *program = &analysis->program;
    const struct walk walk = {.thread = program->key.end_thread,
                              .from = program->start,
                              .to = trace_thread(analysis->trace, program->key.end_thread)->end};
    struct track_writer *writer = writer_open(analysis->store, true);
    walk_back(analysis, &walk, writer_sink(writer));
    writer_close(writer);
}

/* What needs only the threads' own tracks. */
enum first_job {
    JOB_CONCURRENCY,
    JOB_PATH,
    JOB_STALLS,
    FIRST_JOBS
};

static void run_first_job(void *context, size_t item, size_t worker)
{
    (void)worker;
    struct analysis *analysis = context;
    if (item == JOB_CONCURRENCY)
        concurrency_derive(analysis);
    else if (item == JOB_PATH)
        derive_path(analysis);
    else
        stalls_find(analysis, &analysis->filter, &analysis->all_stalls);
}

static void derive_results(struct analysis *analysis)
{
    struct store *store = analysis->store;
    store_reset_results(store);
    parallel_run("Analysing", FIRST_JOBS, run_first_job, analysis);
    rollups_make(analysis, 0, &analysis->rollups);
    totals_compute(analysis, &analysis->totals);
    stalls_select(&analysis->all_stalls, &analysis->filter, &analysis->stalls);
    findings_find(analysis, &analysis->findings);
    if (store_check(store, &(struct error){0})) {
        store_save_results(store, &analysis->program.key, &analysis->totals, &analysis->stalls);
        store_save_findings(store, &analysis->findings);
    }
}

static void forget_results(struct analysis *analysis)
{
    totals_free(&analysis->totals);
    VEC_FREE(&analysis->stalls.ranked);
    VEC_FREE(&analysis->findings);
}

static bool *find_namesakes(const struct trace *trace)
{
    const size_t names = trace->names.texts.count + 1;
    bool *used = mem_alloc(names, sizeof *used);
    bool *shared = mem_alloc(names, sizeof *shared);
    VEC_EACH (thread, &trace->threads) {
        shared[thread->name] = used[thread->name];
        used[thread->name] = true;
    }
    free(used);
    return shared;
}

size_t analysis_family_stem(const char *name)
{
    size_t length = strlen(name);
    while (length > 1 && name[length - 1] >= '0' && name[length - 1] <= '9')
        length--;
    return length;
}

static struct family *find_families(const struct trace *trace, const struct program *program)
{
    struct family *families = mem_alloc(trace_thread_limit(trace), sizeof *families);
    struct map firsts = {0};
    for (thread_id id = 1; id < trace_thread_limit(trace); id++) {
        const char *name = trace_thread_name(trace, id);
        const uint64_t stem = map_hash(name, analysis_family_stem(name));
        const uint32_t scope = program->members[id];
        if (!map_get(&firsts, scope, stem))
            map_put(&firsts, scope, stem, id);
        const thread_id first = families[id].first = map_get(&firsts, scope, stem);
        families[first].varied |= trace_thread(trace, first)->name != trace_thread(trace, id)->name;
    }
    map_free(&firsts);
    return families;
}

struct usage analysis_usage(const struct analysis *analysis)
{
    const bool whole = analysis->totals.start == analysis->program.start &&
                       analysis->totals.end == analysis->program.end;
    struct usage usage = {0};
    VEC_EACH (total, &analysis->totals.threads) {
        const struct thread *thread = trace_thread(analysis->trace, total->thread);
        usage.running = MIN(usage.running + total->states[STATE_RUNNING], NANOS_MAX);
        usage.user = MIN(usage.user + (whole ? thread->user : 0), NANOS_MAX);
        usage.system = MIN(usage.system + (whole ? thread->system : 0), NANOS_MAX);
        usage.unknown = MIN(usage.unknown + total->states[STATE_UNKNOWN] / MICROSECOND, NANOS_MAX);
        for (enum state state = 0; state < STATE_COUNT; state++)
            usage.lived = MIN(usage.lived + total->states[state] / MICROSECOND, NANOS_MAX);
    }
    return usage;
}

bool analysis_open(struct analysis *analysis, struct store *store,
                   const struct program_choice *choice, struct error *error)
{
    *analysis =
        (struct analysis){.store = store, .trace = store_trace(store), .filter = FILTER_EMPTY};
    analysis->namesakes = find_namesakes(analysis->trace);
    if (!trace_check_limits(analysis->trace, error) ||
        !trace_check_lifetimes(analysis->trace, error) ||
        !program_choose(&analysis->program, analysis->trace, choice, error))
        return false;
    analysis->families = find_families(analysis->trace, &analysis->program);
    if (store_load_results(store, &analysis->program.key, &analysis->totals,
                           &analysis->all_stalls)) {
        stalls_select(&analysis->all_stalls, &analysis->filter, &analysis->stalls);
        store_load_findings(store, &analysis->findings);
        store_load_rollups(store, &analysis->rollups);
    } else {
        derive_results(analysis);
    }
    return store_check(store, error);
}

bool analysis_refilter(struct analysis *analysis, struct error *error)
{
    const struct stalls *all = &analysis->all_stalls;
    forget_results(analysis);
    stalls_select(all, &analysis->filter, &analysis->stalls);
    analysis->lacks_findings = !filter_is_empty(&analysis->filter);
    analysis->lacks_stalls = analysis->lacks_findings && all->found > (int64_t)all->ranked.count;
    if (analysis->lacks_findings) {
        totals_compute(analysis, &analysis->totals);
    } else {
        store_load_results(analysis->store, &analysis->program.key, &analysis->totals, NULL);
        store_load_findings(analysis->store, &analysis->findings);
    }
    return store_check(analysis->store, error);
}

void analysis_complete_stalls(struct analysis *analysis)
{
    struct stalls stalls;
    if (!analysis->lacks_stalls)
        return;
    stalls_find(analysis, &analysis->filter, &stalls);
    analysis->lacks_stalls = !progress_check(&(struct error){0});
    VEC_FREE(&(analysis->lacks_stalls ? &stalls : &analysis->stalls)->ranked);
    if (!analysis->lacks_stalls)
        analysis->stalls = stalls;
}

void analysis_complete(struct analysis *analysis)
{
    analysis_complete_stalls(analysis);
    if (!analysis->lacks_findings)
        return;
    findings_find(analysis, &analysis->findings);
    analysis->lacks_findings = !progress_check(&(struct error){0});
    if (analysis->lacks_findings)
        VEC_FREE(&analysis->findings);
}

void analysis_close(struct analysis *analysis)
{
    forget_results(analysis);
    VEC_FREE(&analysis->all_stalls.ranked);
    VEC_FREE(&analysis->rollups);
    filter_clear(&analysis->filter);
    program_free(&analysis->program);
    free(analysis->namesakes);
    free(analysis->families);
    analysis->families = NULL;
    analysis->namesakes = NULL;
}
