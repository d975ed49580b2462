#include "analysis/analysis.h"

#include "analysis/walk.h"

static void derive_path(const struct analysis *analysis)
{
    const struct program *program = &analysis->program;
    const struct walk walk = {.thread = program->key.end_thread,
                              .from = program->start,
                              .to = analysis->trace->threads.items[program->key.end_thread].end};
    walk_back(analysis, &walk, store_backward_sink(analysis->store));
    store_flush(analysis->store);
}

static void forget_results(struct analysis *analysis)
{
    totals_free(&analysis->totals);
    VEC_FREE(&analysis->stalls.ranked);
}

static bool load_results(struct analysis *analysis)
{
    return filter_is_empty(&analysis->filter) &&
           store_load_results(analysis->store, &analysis->program.key, &analysis->totals,
                              &analysis->stalls);
}

static void compute_results(struct analysis *analysis)
{
    totals_compute(analysis, &analysis->totals);
    stalls_find(analysis, &analysis->filter, &analysis->stalls);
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

bool analysis_open(struct analysis *analysis, struct store *store,
                   const struct program_choice *choice, struct error *error)
{
    *analysis =
        (struct analysis){.store = store, .trace = store_trace(store), .filter = FILTER_NONE};
    analysis->namesakes = find_namesakes(analysis->trace);
    if (!program_choose(&analysis->program, analysis->trace, choice, error))
        return false;
    if (!load_results(analysis)) {
        store_reset_results(store);
        concurrency_derive(analysis);
        derive_path(analysis);
        compute_results(analysis);
        if (store_check(store, error))
            store_save_results(store, &analysis->program.key, &analysis->totals, &analysis->stalls);
    }
    return store_check(store, error);
}

bool analysis_refilter(struct analysis *analysis, struct error *error)
{
    forget_results(analysis);
    if (!load_results(analysis))
        compute_results(analysis);
    return store_check(analysis->store, error);
}

void analysis_close(struct analysis *analysis)
{
    forget_results(analysis);
    filter_clear(&analysis->filter);
    program_free(&analysis->program);
    free(analysis->namesakes);
    analysis->namesakes = NULL;
}
