#include "explain/derive/derive.h"

#include <string.h>

#include "base/memo.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "db/diagnosis.h"
#include "db/writer.h"
#include "explain/derive/diagnose.h"
#include "explain/jobs/handlers.h"
#include "explain/jobs/set_aside.h"
#include "explain/jobs/stalls.h"
#include "explain/jobs/tiers.h"
#include "explain/program/subjects.h"
#include "explain/sites/pools.h"
#include "explain/sites/profile.h"
#include "explain/sites/roles.h"
#include "explain/sites/sites.h"
#include "explain/totals/totals.h"
#include "explain/walk/walk.h"

static void write_step(void *sink, const struct slice *step, const struct route *route)
{
    (void)route;
    ((struct slice_sink *)sink)->take(((struct slice_sink *)sink)->receiver, PATH_TRACK, step);
}

static void write_crossing(void *sink, const struct slice *crossing, const struct slice *wait)
{
    (void)wait;
    ((struct slice_sink *)sink)
        ->take(((struct slice_sink *)sink)->receiver, CROSSINGS_TRACK, crossing);
}

static void derive_path(const struct analysis *analysis)
{
    const struct program *program = &analysis->program;
    const struct walk walk = {WALK_PATH, program->key.end_thread, program->start,
                              trace_thread(analysis->trace, program->key.end_thread)->end, NULL};
    struct track_writer *writer = writer_open(analysis->store, true);
    struct slice_sink sink = writer_sink(writer);
    walk_back(analysis, &walk, (struct walk_sink){write_step, write_crossing, .receiver = &sink});
    writer_close(writer);
}

/* These need only the threads' own tracks, so they run side by side. */
enum first_pass {
    PASS_CONCURRENCY,
    PASS_PATH,
    PASS_SITES,
    FIRST_PASSES
};

static void run_first_pass(void *context, size_t pass, size_t worker)
{
    (void)worker;
    struct analysis *analysis = context;
    if (pass == PASS_CONCURRENCY)
        concurrency_derive(analysis);
    else if (pass == PASS_PATH)
        derive_path(analysis);
    else
        profile_find_sites(analysis);
}

static void free_texts(char **texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(texts[i]);
    free(texts);
}

static void save_diagnosis(const struct analysis *analysis, struct diagnosis_wording wording)
{
    const struct diagnosis *diagnosis = &analysis->diagnosis;
    const struct diagnosis_texts texts = {mem_alloc(diagnosis->findings.count, sizeof(char *)),
                                          mem_alloc(diagnosis->causes.count, sizeof(char *))};
    for (size_t i = 0; i < diagnosis->findings.count; i++)
        texts.findings[i] = wording.finding(analysis, i);
    for (size_t i = 0; i < diagnosis->causes.count; i++)
        texts.causes[i] = wording.cause(analysis, &diagnosis->causes.items[i]);
    store_save_diagnosis(analysis->store, diagnosis, texts);
    free_texts(texts.findings, diagnosis->findings.count);
    free_texts(texts.causes, diagnosis->causes.count);
}

static void make_totals(void *context)
{
    struct analysis *analysis = context;
    rollups_make(analysis, 0, &analysis->rollups);
    totals_compute(analysis, &analysis->totals);
}

static void derive_results(struct analysis *analysis, struct diagnosis_wording wording)
{
    struct store *store = analysis->store;
    store_reset_results(store);
    parallel_run("Analysing", FIRST_PASSES, run_first_pass, analysis);
    set_aside_find(analysis);
    diagnose(analysis, (struct side_work){make_totals, analysis}, &analysis->diagnosis,
             &analysis->all_stalls);
    stalls_select(&analysis->all_stalls, &analysis->filter, &analysis->stalls);
    if (store_check(store, &(struct error){0})) {
        store_save_results(store, &analysis->program.key, &analysis->totals, &analysis->stalls);
        store_save_sites(store, &analysis->sites.all);
        store_save_set_aside(store, &analysis->set_aside.all);
        save_diagnosis(analysis, wording);
    }
}

static void forget_results(struct analysis *analysis)
{
    totals_free(&analysis->totals);
    VEC_FREE(&analysis->stalls.ranked);
    diagnosis_free(&analysis->diagnosis);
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

bool analysis_derive(struct analysis *analysis, struct store *store,
                     const struct program_choice *choice, struct diagnosis_wording wording,
                     struct error *error)
{
    *analysis =
        (struct analysis){.store = store, .trace = store_trace(store), .filter = FILTER_EMPTY};
    analysis->namesakes = find_namesakes(analysis->trace);
    if (!trace_check_limits(analysis->trace, error) ||
        !trace_check_lifetimes(analysis->trace, error) ||
        !program_choose(&analysis->program, analysis->trace, choice, error))
        return false;
    analysis->families = find_families(analysis->trace, &analysis->program);
    analysis->subjects = subjects_find(analysis->trace, &analysis->program);
    analysis->tiers = tiers_new();
    analysis->handlers = handlers_new();
    analysis->roles = roles_new();
    analysis->memos = memos_new();
    sites_init(&analysis->sites, analysis->trace);
    if (store_load_results(store, &analysis->program.key, &analysis->totals,
                           &analysis->all_stalls)) {
        stalls_select(&analysis->all_stalls, &analysis->filter, &analysis->stalls);
        store_load_sites(store, &analysis->sites.all);
        sites_index(analysis);
        pools_find(analysis, &analysis->sites.pools);
        store_load_set_aside(store, &analysis->set_aside.all);
        set_aside_index(analysis);
        store_load_diagnosis(store, &analysis->diagnosis);
        store_load_rollups(store, &analysis->rollups);
    } else {
        derive_results(analysis, wording);
    }
    return store_check(store, error);
}

bool analysis_refilter(struct analysis *analysis, struct error *error)
{
    const struct stalls *all = &analysis->all_stalls;
    const enum job_kind lead = analysis->diagnosis.lead;
    forget_results(analysis);
    analysis->diagnosis.lead = lead;
    stalls_select(all, &analysis->filter, &analysis->stalls);
    analysis->lacks_diagnosis = !filter_is_empty(&analysis->filter);
    analysis->lacks_stalls = analysis->lacks_diagnosis && all->found > (int64_t)all->ranked.count;
    if (analysis->lacks_diagnosis) {
        totals_compute(analysis, &analysis->totals);
    } else {
        store_load_results(analysis->store, &analysis->program.key, &analysis->totals, NULL);
        store_load_diagnosis(analysis->store, &analysis->diagnosis);
    }
    return store_check(analysis->store, error);
}

void analysis_complete(struct analysis *analysis)
{
    struct stalls stalls;
    if (!analysis->lacks_diagnosis)
        return;
    diagnose(analysis, (struct side_work){0}, &analysis->diagnosis, &stalls);
    analysis->lacks_diagnosis = !progress_check(&(struct error){0});
    const enum job_kind lead = analysis->diagnosis.lead;
    if (analysis->lacks_diagnosis)
        diagnosis_free(&analysis->diagnosis);
    analysis->diagnosis.lead = lead;
    if (analysis->lacks_diagnosis || !analysis->lacks_stalls) {
        VEC_FREE(&stalls.ranked);
        return;
    }
    VEC_FREE(&analysis->stalls.ranked);
    analysis->stalls = stalls;
    analysis->lacks_stalls = false;
}

void analysis_complete_stalls(struct analysis *analysis)
{
    if (analysis->lacks_stalls)
        analysis_complete(analysis);
}

void analysis_close(struct analysis *analysis)
{
    forget_results(analysis);
    VEC_FREE(&analysis->all_stalls.ranked);
    VEC_FREE(&analysis->rollups);
    set_aside_free(analysis);
    pools_free(&analysis->sites.pools);
    sites_free(&analysis->sites);
    tiers_free(analysis->tiers);
    analysis->tiers = NULL;
    handlers_free(analysis->handlers);
    analysis->handlers = NULL;
    roles_free(analysis->roles);
    analysis->roles = NULL;
    memos_free(analysis->memos);
    analysis->memos = NULL;
    filter_clear(&analysis->filter);
    program_free(&analysis->program);
    free(analysis->namesakes);
    free(analysis->families);
    free(analysis->subjects);
    analysis->subjects = NULL;
    analysis->families = NULL;
    analysis->namesakes = NULL;
}
