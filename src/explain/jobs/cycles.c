/* While one batch of threads has its cycles visited, another CPU finds those of the next. */
#include "explain/jobs/cycles.h"

#include "base/ordered_work.h"
#include "base/progress.h"
#include "explain/sites/own_threads.h"
#include "explain/sites/sites.h"
#include "explain/sites/whole_waits.h"

#define CYCLES_BETWEEN_REPORTS 1024
/* Where threads are very many, a batch has several, so that handing it over is worth while. */
#define BATCHES_MAX 1024
/* Two batches are held besides the one in hand, unless the trace is so long that their cycles
 * could take much memory. */
#define BATCHES_HELD 3
#define EVENTS_MAX_TO_HOLD ((int64_t)1 << 24)

struct cycle {
    nanos start, end;
    bool is_whole;
};

struct cycle_finder {
    const struct analysis *analysis;
    thread_id thread;
    VEC(struct cycle) cycles;
    struct job_norm norm;
    nanos since;
    bool since_wait; /* and not since the thread's first moment, or since it was out of sight */
};

static void end_cycle(struct cycle_finder *finder, nanos end, bool at_wait)
{
    if (end > finder->since)
        VEC_PUSH(&finder->cycles,
                 (struct cycle){finder->since, end, at_wait && finder->since_wait});
}

static void note_spell(void *context, const struct slice *spell)
{
    struct cycle_finder *finder = context;
    const bool for_work =
        spell->state == STATE_WAITING && sites_is_for_work(finder->analysis, finder->thread, spell);
    if (!for_work && spell->state != STATE_UNKNOWN)
        return;
    end_cycle(finder, spell->since, for_work);
    finder->since = MAX(finder->since, spell->end);
    finder->since_wait = for_work;
}

struct cycle_search {
    const struct analysis *analysis;
    const struct filter *filter;
    job_visitor *visit;
    void *context;
    size_t next; /* among the program's threads */
    VEC(struct cycle_finder) batches[BATCHES_HELD];
};

static bool choose_threads(void *context, size_t slot)
{
    struct cycle_search *search = context;
    const struct analysis *analysis = search->analysis;
    const size_t threads = analysis->program.timelines.count;
    search->batches[slot].count = 0;
    while (search->next < threads && search->batches[slot].count <= threads / BATCHES_MAX) {
        const thread_id id = analysis->program.timelines.items[search->next++];
        if (own_threads_is_examined(search->analysis, search->filter, id))
            VEC_PUSH(&search->batches[slot],
                     (struct cycle_finder){analysis, id,
                                           .since = trace_thread(analysis->trace, id)->start});
    }
    return search->batches[slot].count;
}

static void find_cycles(void *context, size_t slot)
{
    struct cycle_search *search = context;
    VEC_EACH (finder, &search->batches[slot]) {
        struct distribution lengths = {0};
        whole_waits_scan(finder->analysis, finder->thread, note_spell, finder);
        end_cycle(finder, trace_thread(finder->analysis->trace, finder->thread)->end, false);
        VEC_EACH (cycle, &finder->cycles)
            if (cycle->is_whole)
                distribution_add(&lengths, cycle->end - cycle->start);
        distribution_finish(&lengths);
        finder->norm = job_norm_of(&lengths);
    }
}

static void visit_cycles_of(const struct cycle_search *search, const struct cycle_finder *finder)
{
    struct job job = job_on_thread(JOB_CYCLE, finder->thread, 0, 0);
    VEC_EACH (cycle, &finder->cycles) {
        if ((cycle - finder->cycles.items) % CYCLES_BETWEEN_REPORTS == 0 && !progress_repeat())
            break;
        if (cycle->end <= search->filter->from || cycle->start >= search->filter->to)
            continue;
        job_move(&job, cycle->start, cycle->end);
        job.flags = cycle->is_whole ? 0 : JOB_UNFINISHED;
        search->visit(search->context, &job, finder->norm);
    }
}

static bool visit_cycles(void *context, size_t slot)
{
    struct cycle_search *search = context;
    VEC_EACH (finder, &search->batches[slot]) {
        visit_cycles_of(search, finder);
        VEC_FREE(&finder->cycles);
    }
    return progress_step("Finding causes", search->next, search->analysis->program.timelines.count);
}

void cycles_each(const struct analysis *analysis, const struct filter *filter, job_visitor *visit,
                 void *context)
{
    struct cycle_search search = {analysis, filter, visit, .context = context};
    const bool works_ahead =
        parallel_width() > 1 && analysis->trace->counters[COUNTER_EVENTS] <= EVENTS_MAX_TO_HOLD;
    if (progress_step("Finding causes", 0, analysis->program.timelines.count))
        ordered_work_run(&(struct ordered_work_steps){choose_threads, find_cycles, visit_cycles},
                         &search, works_ahead ? BATCHES_HELD : 1);
    for (size_t slot = 0; slot < BATCHES_HELD; slot++) {
        VEC_EACH (finder, &search.batches[slot])
            VEC_FREE(&finder->cycles);
        VEC_FREE(&search.batches[slot]);
    }
}
