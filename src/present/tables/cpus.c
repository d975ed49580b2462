#include "explain/totals/turn_sums.h"
#include "present/tables/cells.h"

/* Any thread may be kept off by any other, so with many of them each names only its worst rivals:
 * its part of so many rows, but at least a few. */
#define RIVAL_ROWS 100000
#define RIVALS_NAMED_MIN 8

static const struct column CPU_COLUMNS[] = {
    {"cpu", "CPU", CELL_NUMBER, 0},       {"name", "thread", CELL_TEXT, 0},
    {"tid", "tid", CELL_NUMBER, 2},       {"time_ns", "time", CELL_SPAN, 0},
    {NULL, "share", CELL_SHARE, 0},       {"turns", "turns", CELL_NUMBER, 1},
    {"process", "process", CELL_TEXT, 1}, {"pid", NULL, CELL_NUMBER, 0},
    {"cgroup", "cgroup", CELL_TEXT, 2},
};

/* Three cells: the name of the thread's process, its pid and its cgroup. */
static void fill_process(struct cell *cell, const struct table *table, thread_id thread)
{
    const struct trace *trace = table->analysis->trace;
    const struct process *process = trace_process(trace, trace_thread(trace, thread)->process);
    *cell++ = thread_name(table, process->main);
    *cell++ = optional(process->pid);
    *cell = text(names_text(&trace->names, process->cgroup));
}

static void fill_cpu(const struct table *table, size_t index, struct row *row)
{
    const struct sum *sum = sum_at(table, index);
    struct cell *cell = row->cells;
    *cell++ = number(sum->scope);
    *cell++ = sum->link.thread ? thread_name(table, sum->link.thread)
                               : text(sum->key == STATE_UNKNOWN ? "(unseen)" : "(idle)");
    *cell++ = tid_of(table, sum->link.thread);
    *cell++ = number(sum->time);
    *cell++ = share_of_window(table, sum->time);
    *cell++ = number(sum->count);
    fill_process(cell, table, sum->link.thread);
    row->link = sum->link.thread ? sum->link : EVERYTHING;
}

static void add_turn(void *context, uint32_t cpu, const struct slice *turn, nanos time)
{
    struct gathering *gathering = context;
    if (scan_wants_thread(gathering->analysis, gathering->about, turn->thread))
        tally_add(&gathering->tally, cpu, (uint64_t)turn->thread << 8 | turn->state, time,
                  link_to_moment(turn->thread, 0, turn->start, turn->end));
}

static int by_cpu(const void *left, const void *right)
{
    const struct sum *a = left;
    const struct sum *b = right;
    if (a->scope != b->scope)
        return COMPARE(a->scope, b->scope);
    return a->time != b->time ? COMPARE(b->time, a->time) : COMPARE(a->key, b->key);
}

struct table table_of_cpus(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, CPU_COLUMNS, fill_cpu, "The trace does not say which CPUs threads ran on.");
    struct gathering gathering = {analysis, .about = about};
    for (uint32_t cpu = 0; cpu < trace_cpus_shown(analysis->trace); cpu++) {
        const size_t before = gathering.tally.sums.count;
        scan_track(analysis, (struct track){TRACK_CPU, cpu}, add_turn, &gathering);
        /* A CPU that never switched has no track, whether it was idle or busy throughout. */
        const struct slice whole = {
            .start = analysis->totals.start, .end = analysis->totals.end, .state = STATE_UNKNOWN};
        if (gathering.tally.sums.count == before)
            add_turn(&gathering, cpu, &whole, whole.end - whole.start);
    }
    const struct table table = tally_table(&gathering.tally, &TYPE, analysis, false);
    VEC_SORT(&gathering.tally.sums, by_cpu);
    return table;
}

static const struct column RIVAL_COLUMNS[] = {
    {"name", "thread", CELL_TEXT, 0},       {"tid", "tid", CELL_NUMBER, 2},
    {"rival", "kept off by", CELL_TEXT, 0}, {"rival_tid", NULL, CELL_NUMBER, 0},
    {"time_ns", "time", CELL_SPAN, 0},      {NULL, "share", CELL_SHARE, 1},
    {"count", "times", CELL_NUMBER, 0},     {"rival_process", "process", CELL_TEXT, 1},
    {"rival_pid", NULL, CELL_NUMBER, 0},    {"rival_cgroup", "cgroup", CELL_TEXT, 2},
};

static void fill_rival(const struct table *table, size_t index, struct row *row)
{
    const struct sum *sum = sum_at(table, index);
    const bool are_others = sum->key == OTHER_THREADS;
    const thread_id rival = are_others ? 0 : (thread_id)sum->key;
    struct cell *cell = row->cells;
    *cell++ = thread_name(table, sum->scope);
    *cell++ = tid_of(table, sum->scope);
    *cell++ = rival ? kept(row, words_thread(table->analysis, rival))
                    : text(are_others ? "(others)" : "(unseen)");
    *cell++ = tid_of(table, rival);
    *cell++ = number(sum->time);
    *cell++ = share(sum->time, sum->group_time);
    *cell++ = number(sum->count);
    fill_process(cell, table, rival);
    row->link = sum->link;
}

struct rival_search {
    struct turn_sums turns;
    struct tally all;
    struct tally of_thread; /* of the one in hand */
    struct link wait;       /* in hand */
};

static void add_runner(struct tally *tally, const struct runner *runner, struct link wait)
{
    struct sum *sum = tally_add(tally, wait.thread, runner->thread, runner->longest, wait);
    sum->time = MIN(sum->time + runner->time - runner->longest, NANOS_MAX);
    sum->count += runner->turns - 1;
}

static void add_rival(void *context, const struct runner *runner)
{
    struct rival_search *search = context;
    add_runner(&search->of_thread, runner, search->wait);
}

/* Moves the sums of the thread in hand to the table's. */
static void finish_thread(struct rival_search *search)
{
    size_t named = 0;
    tally_rank(&search->of_thread, false);
    VEC_EACH (sum, &search->of_thread.sums) {
        const bool is_named = sum->key != OTHER_THREADS && named < search->turns.named;
        named += is_named;
        add_runner(&search->all,
                   &(struct runner){is_named ? (thread_id)sum->key : OTHER_THREADS, sum->count,
                                    sum->time, sum->longest},
                   sum->link);
    }
    tally_free(&search->of_thread);
}

static void add_rivals(void *context, thread_id thread, const struct slice *slice, nanos time)
{
    struct rival_search *search = context;
    const struct analysis *analysis = search->turns.analysis;
    const bool was_woken_behind_another = slice->state == STATE_WOKEN && slice->rival;
    if (slice->state != STATE_PREEMPTED && !was_woken_behind_another)
        return;
    /* Whoever ran on the CPU meanwhile did not keep the thread off it. */
    const enum reason_kind reason = reasons_get(&analysis->trace->reasons, slice->reason).kind;
    if (reason == REASON_QUOTA || reason == REASON_STEAL)
        return;
    if (thread != search->wait.thread)
        finish_thread(search);
    search->wait = link_to_moment(thread, 0, slice->start, slice->end);
    const nanos from = MAX(slice->start, analysis->totals.start);
    turn_sums_visit(&search->turns, slice->cpu, from, from + time, add_rival, search);
}

struct table table_of_rivals(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, RIVAL_COLUMNS, fill_rival, "Nobody was kept off a CPU.");
    size_t threads = 0;
    VEC_EACH (id, &analysis->program.threads)
        threads += scan_wants_thread(analysis, about, *id);
    struct rival_search search = {
        .turns = {analysis, .named = MAX(RIVAL_ROWS / MAX(threads, 1), RIVALS_NAMED_MIN)}};
    scan_threads(analysis, about, TRACK_THREAD, add_rivals, &search);
    finish_thread(&search);
    turn_sums_free(&search.turns);
    return tally_table(&search.all, &TYPE, analysis, true);
}
