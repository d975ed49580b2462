/* The tables of how long requests took. Where spans or cycles lead, they are of those instead. */
#include <assert.h>
#include <string.h>

#include "explain/causes/causes.h"
#include "explain/jobs/latencies.h"
#include "explain/jobs/tiers.h"
#include "present/tables/cells.h"
#include "present/tables/glyphs.h"
#include "present/wording/brief.h"

#define NO_JOBS "No requests are here. whywait record sees those that a program serves on sockets."
#define LATENCY_ROWS 40
#define SLOWEST_ROWS 100
/* The heat strip has a cell for each bin from this length on. Its title must agree. */
#define STRIP_LEAST (10 * MICROSECOND)
#define STRIP_CELLS 36
#define STRIP_SHADE_RATIO 10

static const struct column LATENCY_COLUMNS[] = {
    {"start_ns", "from", CELL_MOMENT, 0},
    {"end_ns", NULL, CELL_MOMENT, 0},
    {"count", "count", CELL_NUMBER, 0},
    {"p50_ns", "median", CELL_SPAN, 2},
    {"p99_ns", "p99", CELL_SPAN, 1},
    {"max_ns", "max", CELL_SPAN, 0},
    {NULL, "10us  100us 1ms   10ms  100ms 1s", CELL_PICTURE, 0},
};

/* The ends of the strip also hold all that lies beyond them. */
static struct label heat_strip(const struct latency_column *column)
{
    const int first = (int)distribution_bin(STRIP_LEAST);
    int64_t counts[STRIP_CELLS] = {0};
    struct label strip = {0};
    for (int bin = 0; bin < DISTRIBUTION_BINS; bin++)
        counts[CLAMP(bin - first, 0, STRIP_CELLS - 1)] += column->counts[bin];
    for (int cell = 0; cell < STRIP_CELLS; cell++)
        strip = label("%s%s", strip.text, glyphs_shade(counts[cell], STRIP_SHADE_RATIO));
    return strip;
}

static nanos latency_step(const struct analysis *analysis)
{
    return MAX((analysis->totals.end - analysis->totals.start + LATENCY_ROWS - 1) / LATENCY_ROWS,
               1);
}

static void fill_latency(const struct table *table, size_t index, struct row *row)
{
    const struct latency_column *column = (const struct latency_column *)table->source + index;
    const struct totals *totals = &table->analysis->totals;
    const nanos start = totals->start + latency_step(table->analysis) *
                                            (column - (const struct latency_column *)table->owned);
    struct cell *cell = row->cells;
    *cell++ = number(start);
    *cell++ = number(start + latency_step(table->analysis));
    *cell++ = number(column->lengths.count);
    *cell++ = optional(column->lengths.median);
    *cell++ = optional(column->lengths.p99);
    *cell++ = optional(column->lengths.most);
    *cell = kept(row, heat_strip(column));
    row->link = column->longest;
    row->meaning = MEANS_JOB;
}

struct table table_of_latency(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, LATENCY_COLUMNS, fill_latency, NO_JOBS);
    struct latency_grid grid = {0};
    latency_grid_fit(
        &grid, analysis, about.service,
        (struct columns){analysis->totals.start, latency_step(analysis), LATENCY_ROWS});
    size_t first = 0;
    size_t end = LATENCY_ROWS;
    while (first < end && !grid.items[first].lengths.count)
        first++;
    while (end > first && !grid.items[end - 1].lengths.count)
        end--;
    return (struct table){&TYPE, analysis, grid.items + first, end - first, .owned = grid.items};
}

static void bin_job(void *context, const struct job *job, struct job_norm norm)
{
    (void)norm;
    struct gathering *gathering = context;
    const nanos length = job->end - job->start;
    if (!(job->flags & JOB_UNFINISHED))
        tally_add(&gathering->tally, 0, distribution_bin(length), length, link_to_job(job));
}

struct table table_of_latency_histogram(const struct analysis *analysis, struct link about)
{
    struct gathering gathering = {analysis, .about = about};
    latencies_each(analysis, about, bin_job, &gathering);
    return histogram_of(&gathering);
}

/* A row of the table of causes. The times are for one job, on average. */
struct compared_cause {
    nanos slow, typical;
    nanos slow_length, typical_length; /* of the whole job */
    enum cause_what what;
    enum through through;
    struct link link;
    struct label text;
};

static const struct column SLOW_CAUSE_COLUMNS[] = {
    {"slow_ns", "slow", CELL_SPAN, 0},       {NULL, "of its time", CELL_SHARE, 1},
    {"typical_ns", "typical", CELL_SPAN, 0}, {NULL, "of its time", CELL_SHARE, 2},
    {"text", "cause", CELL_SENTENCE, 0},     {"what", NULL, CELL_TEXT, 0},
    {"through", NULL, CELL_TEXT, 0},
};

static void fill_slow_cause(const struct table *table, size_t index, struct row *row)
{
    const struct compared_cause *cause = (const struct compared_cause *)table->source + index;
    struct cell *cell = row->cells;
    *cell++ = number(cause->slow);
    *cell++ = share(cause->slow, cause->slow_length);
    *cell++ = number(cause->typical);
    *cell++ = share(cause->typical, cause->typical_length);
    *cell++ = text(cause->text.text);
    *cell++ = text(WHAT_NAMES[cause->what]);
    *cell = text(THROUGH_NAMES[cause->through]);
    row->link = cause->link;
    row->meaning = meaning_of_cause(cause->what, cause->through);
}

static int by_slow_time(const void *left, const void *right)
{
    const struct compared_cause *a = left;
    const struct compared_cause *b = right;
    if (a->slow != b->slow)
        return COMPARE(b->slow, a->slow);
    return a->typical != b->typical ? COMPARE(b->typical, a->typical)
                                    : strcmp(a->text.text, b->text.text);
}

static struct table compare_causes(const struct analysis *analysis, const struct diagnosis *sums)
{
    TABLE_TYPE(TYPE, SLOW_CAUSE_COLUMNS, fill_slow_cause, NO_JOBS);
    const int64_t slow_jobs = MAX(sums->slow_jobs, 1);
    const int64_t typical_jobs = MAX(sums->jobs - sums->slow_jobs, 1);
    VEC(struct compared_cause) rows = {0};
    struct map by_text = {0};
    /* Causes that read the same in so few words are one row, which leads to the largest. */
    VEC_EACH (cause, &sums->causes) {
        const struct label words = brief_cause(analysis, cause);
        const uint64_t key = map_hash(words.text, strlen(words.text));
        if (!map_get(&by_text, 0, key)) {
            VEC_PUSH(&rows, (struct compared_cause){0, 0, sums->slow_time / slow_jobs,
                                                    (sums->time - sums->slow_time) / typical_jobs,
                                                    cause->what, cause->through, cause_link(cause),
                                                    words});
            map_put(&by_text, 0, key, (uint32_t)rows.count);
        }
        assert(rows.items);
        struct compared_cause *row = &rows.items[map_get(&by_text, 0, key) - 1];
        row->slow += cause->slow_time / slow_jobs;
        row->typical += (cause->time - cause->slow_time) / typical_jobs;
    }
    map_free(&by_text);
    VEC_SORT(&rows, by_slow_time);
    return (struct table){&TYPE, analysis, rows.items, rows.count, .owned = rows.items};
}

/* The diagnosis has the causes of all the jobs that lead. Any others have to be walked. */
struct table table_of_slow_causes(const struct analysis *analysis, struct link about)
{
    if (!about.service && latencies_kind(analysis) == analysis->diagnosis.lead &&
        !analysis->lacks_diagnosis)
        return compare_causes(analysis, &analysis->diagnosis);
    struct cause_gatherer gatherer = {analysis, .filter = &analysis->filter};
    struct causes placed = {0};
    latencies_each(analysis, about, causes_add_job, &gatherer);
    struct diagnosis sums = {.jobs = gatherer.jobs,
                             .slow_jobs = gatherer.slow_jobs,
                             .time = gatherer.time,
                             .slow_time = gatherer.slow_time};
    causes_finish(&gatherer, &placed);
    causes_free_gatherer(&gatherer);
    causes_add_up(analysis, &placed, BY_FAMILY, &sums.causes);
    const struct table table = compare_causes(analysis, &sums);
    VEC_FREE(&placed);
    diagnosis_free(&sums);
    return table;
}

struct slow_job {
    struct job job; /* its segments are gone */
    struct job_norm norm;
    struct label verdict;
};

struct slowest {
    const struct analysis *analysis;
    bool has_tiers; /* so a request that is another's call is left to that one's row */
    VEC(struct slow_job) jobs;
    nanos least; /* a shorter one cannot be among them */
    int64_t seen;
};

static nanos length_of(const struct job *job)
{
    return job->end - job->start;
}

static int longest_first(const void *left, const void *right)
{
    const struct job *a = &((const struct slow_job *)left)->job;
    const struct job *b = &((const struct slow_job *)right)->job;
    if (length_of(a) != length_of(b))
        return COMPARE(length_of(b), length_of(a));
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->thread, b->thread);
}

static void keep_longest(struct slowest *slowest)
{
    VEC_SORT(&slowest->jobs, longest_first);
    if (slowest->jobs.count >= SLOWEST_ROWS) {
        slowest->jobs.count = SLOWEST_ROWS;
        slowest->least = length_of(&VEC_LAST(&slowest->jobs)->job);
    }
}

static void consider(void *context, const struct job *job, struct job_norm norm)
{
    struct slowest *slowest = context;
    if (job->kind == JOB_CYCLE && job->flags & JOB_UNFINISHED)
        return;
    const struct analysis *analysis = slowest->analysis;
    if (job->kind == JOB_REQUEST && slowest->has_tiers &&
        tiers_is_inner(analysis, &analysis->filter, job))
        return;
    slowest->seen++;
    if (length_of(job) >= slowest->least)
        VEC_PUSH(&slowest->jobs, (struct slow_job){*job, .norm = norm});
    if (slowest->jobs.count == 2 * SLOWEST_ROWS)
        keep_longest(slowest);
}

static const struct column SLOWEST_COLUMNS[] = {
    {"length_ns", "took", CELL_SPAN, 0},  {"start_ns", "began", CELL_MOMENT, 1},
    {"end_ns", NULL, CELL_MOMENT, 0},     {"queued_ns", "queued", CELL_SPAN, 4},
    {"name", "of", CELL_TEXT, 3},         {"thread", "thread", CELL_TEXT, 5},
    {"tid", NULL, CELL_NUMBER, 0},        {"text", "mostly", CELL_SENTENCE, 0},
    {"unfinished", NULL, CELL_NUMBER, 0}, {"blurred", NULL, CELL_NUMBER, 0},
};

static void fill_slowest(const struct table *table, size_t index, struct row *row)
{
    const struct trace *trace = table->analysis->trace;
    const struct slow_job *slow = (const struct slow_job *)table->source + index;
    const struct job *job = &slow->job;
    const char *doubt = job->flags & JOB_UNFINISHED ? "(unfinished) "
                        : job->flags & JOB_BLURRED  ? "(blurred) "
                                                    : "";
    struct cell *cell = row->cells;
    *cell++ = number(length_of(job));
    *cell++ = number(job->start);
    *cell++ = number(job->end);
    *cell++ = optional(job->taken - job->start);
    *cell++ = job->name ? kept(row, stacks_function(&trace->stacks, &trace->names, job->name))
                        : text(words_endpoint(table->analysis, job->service));
    *cell++ = thread_name(table, job_timeline(job));
    *cell++ = tid_of(table, job_timeline(job));
    *cell++ = kept(row, label("%s%s", doubt, slow->verdict.text));
    *cell++ = number(!!(job->flags & JOB_UNFINISHED));
    *cell = number(!!(job->flags & JOB_BLURRED));
    row->link = link_to_job(job);
}

struct table table_of_slowest(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, SLOWEST_COLUMNS, fill_slowest, NO_JOBS);
    struct slowest slowest = {analysis, .has_tiers = !about.service &&
                                                     analysis->diagnosis.services.count > 1};
    latencies_each(analysis, about, consider, &slowest);
    keep_longest(&slowest);
    VEC_EACH (slow, &slowest.jobs) {
        const struct stall stall = job_as_stall(&slow->job, slow->norm);
        struct why why;
        why_explain(analysis, &stall, &why);
        slow->verdict = brief_top_cause(analysis, &why);
        why_free(&why);
    }
    return (struct table){&TYPE,
                          analysis,
                          slowest.jobs.items,
                          slowest.jobs.count,
                          slowest.jobs.items,
                          .omitted = slowest.seen - (int64_t)slowest.jobs.count};
}
