#include "analysis/analysis.h"

#include <string.h>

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
    VEC_FREE(&analysis->findings);
}

static bool load_results(struct analysis *analysis)
{
    const bool kept = filter_is_empty(&analysis->filter) &&
                      store_load_results(analysis->store, &analysis->program.key, &analysis->totals,
                                         &analysis->stalls);
    if (kept)
        store_load_findings(analysis->store, &analysis->findings);
    return kept;
}

static void compute_results(struct analysis *analysis)
{
    totals_compute(analysis, &analysis->totals);
    stalls_find(analysis, &analysis->filter, &analysis->stalls);
    findings_find(analysis, &analysis->findings);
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
    struct family *families = mem_alloc(trace->threads.count, sizeof *families);
    struct map firsts = {0};
    for (thread_id id = 1; id < trace->threads.count; id++) {
        const char *name = trace_thread_name(trace, id);
        const uint64_t stem = map_hash(name, analysis_family_stem(name));
        const uint32_t scope = program->members[id];
        if (!map_get(&firsts, scope, stem))
            map_put(&firsts, scope, stem, id);
        const thread_id first = families[id].first = map_get(&firsts, scope, stem);
        families[first].varied |= trace->threads.items[first].name != trace->threads.items[id].name;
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
        const struct thread *thread = &analysis->trace->threads.items[total->thread];
        usage.running = LESSER(usage.running + total->states[STATE_RUNNING], NANOS_MAX);
        usage.user = LESSER(usage.user + (whole ? thread->user : 0), NANOS_MAX);
        usage.system = LESSER(usage.system + (whole ? thread->system : 0), NANOS_MAX);
        usage.unknown =
            LESSER(usage.unknown + total->states[STATE_UNKNOWN] / MICROSECOND, NANOS_MAX);
        for (enum state state = 0; state < STATE_COUNT; state++)
            usage.lived = LESSER(usage.lived + total->states[state] / MICROSECOND, NANOS_MAX);
    }
    return usage;
}

bool analysis_open(struct analysis *analysis, struct store *store,
                   const struct program_choice *choice, struct error *error)
{
    *analysis =
        (struct analysis){.store = store, .trace = store_trace(store), .filter = FILTER_NONE};
    analysis->namesakes = find_namesakes(analysis->trace);
    if (!program_choose(&analysis->program, analysis->trace, choice, error))
        return false;
    analysis->families = find_families(analysis->trace, &analysis->program);
    if (!load_results(analysis)) {
        store_reset_results(store);
        concurrency_derive(analysis);
        derive_path(analysis);
        compute_results(analysis);
        if (store_check(store, error)) {
            store_save_results(store, &analysis->program.key, &analysis->totals, &analysis->stalls);
            store_save_findings(store, &analysis->findings);
        }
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
    free(analysis->families);
    analysis->families = NULL;
    analysis->namesakes = NULL;
}
