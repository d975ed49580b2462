#include "present/pages/compare.h"

#include "explain/jobs/handlers.h"
#include "explain/sites/sites.h"
#include "present/tables/cells.h"
#include "present/wording/causes.h"
#include "present/wording/ending.h"
#include "present/wording/plain.h"

const char *const SECTION_NAMES[] = {"time",        "services",    "handlers", "causes",
                                     "slow_causes", "concurrency", "path",     "threads",
                                     "objects",     "functions"};

const char *const SECTION_HEADINGS[] = {
    [SECTION_TIME] = "Time",
    [SECTION_SERVICE] = "Services",
    [SECTION_HANDLER] = "Requests, by handler",
    [SECTION_CAUSE] = "Where the time went, in the run or in an average request, span or cycle",
    [SECTION_SLOW_CAUSE] = "Where it went in a slow one",
    [SECTION_LEVEL] = "Concurrency",
    [SECTION_PATH] = "What the critical path's thread did",
    [SECTION_THREAD] = "Threads, by time on the critical path",
    [SECTION_OBJECT] = "Objects, by what they cost the critical path",
    [SECTION_FUNCTION] = "Functions, by their own CPU time"};

struct run {
    struct comparison *comparison;
    const struct analysis *analysis;
    size_t number;
    enum comparison_use use;
};

/* Measures with one key are added up. They are called `name` if all agree on it, and else `key`. */
static struct measure *add_keyed(const struct run *run, enum section section, const char *key_text,
                                 const char *name_text, nanos value)
{
    struct comparison *comparison = run->comparison;
    const name_id key = names_intern(&comparison->names, key_text);
    const name_id name = names_intern(&comparison->names, name_text);
    struct measure *measure = MAP_ITEM(&comparison->by_key, section, key, &comparison->measures,
                                       (struct measure){.section = section, .name = name});
    measure->name = measure->name == name ? name : key;
    measure->values[run->number] = MIN(measure->values[run->number] + value, NANOS_MAX);
    measure->present |= 1U << run->number;
    return measure;
}

static struct measure *add(const struct run *run, enum section section, const char *name,
                           nanos value)
{
    return add_keyed(run, section, name, name, value);
}

static void add_totals(const struct run *run)
{
    const struct analysis *analysis = run->analysis;
    const struct totals *totals = &analysis->totals;
    /* A server runs for as long as it is recorded, so there its latency decides. */
    add(run, SECTION_TIME, "elapsed", totals->end - totals->start)->decides =
        !run->comparison->of_servers;
    add(run, SECTION_TIME, "running", analysis->totals.usage.running);
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        add(run, SECTION_LEVEL, LEVEL_NAMES[level],
            totals_level(totals, level, analysis->program.key.cpus))
            ->words = LEVEL_WORDS[level];
    for (enum behaviour how = 0; how < BEHAVIOUR_COUNT; how++)
        add(run, SECTION_PATH, BEHAVIOUR_NAMES[how], totals_behaviour(totals, how))->words =
            BEHAVIOUR_WORDS[how];
    VEC_EACH (total, &totals->threads)
        add(run, SECTION_THREAD, trace_thread_name(analysis->trace, total->thread), total->path);
}

static const char *program_of(const struct trace *trace, endpoint_id service)
{
    return trace_thread_name(trace, trace_endpoint_main(trace, service));
}

/* Its program, if that has no other service; or else its address. */
static const char *lasting_service(const struct analysis *analysis, endpoint_id service)
{
    const char *program = program_of(analysis->trace, service);
    size_t namesakes = 0;
    VEC_EACH (total, &analysis->diagnosis.services)
        namesakes += strcmp(program_of(analysis->trace, total->service), program) == 0;
    return *program && namesakes == 1 ? program : words_endpoint(analysis, service);
}

/* Servers are recorded for any length of time, so theirs is the time in an average second. */
static void add_functions(const struct run *run)
{
    const struct analysis *analysis = run->analysis;
    const struct trace *trace = analysis->trace;
    const double seconds = (double)MAX(analysis->totals.end - analysis->totals.start, 1) / SECOND;
    if (trace->counters[COUNTER_UNTIMED_SAMPLES])
        return;
    struct table functions = table_of_functions(analysis, EVERYTHING);
    for (size_t i = 0; i < functions.count; i++) {
        const struct sum *sum = sum_at(&functions, i);
        add(run, SECTION_FUNCTION,
            stacks_function(&trace->stacks, &trace->names, sum->link.stack).text,
            run->comparison->of_servers
                ? (nanos)MIN((double)sum->time / seconds, (double)UINT32_MAX * SECOND)
                : sum->time);
    }
    table_free(&functions);
}

/* Where every run has one service, those are the same, whatever their ports. */
static void add_services(const struct run *run, bool one_each)
{
    enum {
        MEDIAN,
        P99,
        MOST
    };
    static const char *const FIGURES[] = {[MEDIAN] = "median", [P99] = "p99", [MOST] = "max"};
    VEC_EACH (total, &run->analysis->diagnosis.services) {
        const char *name = run->use == COMPARISON_TO_VIEW
                               ? lasting_service(run->analysis, total->service)
                               : words_endpoint(run->analysis, total->service);
        const nanos values[] = {total->p50, total->p99, total->max};
        const size_t known = total->is_estimate ? MOST : COUNT_OF(FIGURES);
        for (size_t i = 0; total->requests && i < known; i++) {
            const struct label named = label("%s %s", name, FIGURES[i]);
            struct measure *measure = add_keyed(
                run, SECTION_SERVICE, one_each ? FIGURES[i] : named.text, named.text, values[i]);
            measure->decides = run->comparison->of_servers && i == P99;
        }
    }
}

/* Functions of one name in two files come to one measure, and their lengths must not be added. */
static void add_largest(const struct run *run, const char *name, nanos value)
{
    nanos *kept = &add(run, SECTION_HANDLER, name, 0)->values[run->number];
    *kept = MAX(*kept, value);
}

/* Where several services have one name, the program tells them apart, since ports may change. */
static void add_handlers(const struct run *run, bool one_service_each)
{
    const struct trace *trace = run->analysis->trace;
    VEC_EACH (total, &run->analysis->diagnosis.handlers) {
        if (!total->handler)
            continue;
        const struct label name = handlers_name(trace, total->handler);
        const struct label place =
            total->service && !one_service_each
                ? label("%s: ", lasting_service(run->analysis, total->service))
                : (struct label){0};
        if (total->p50)
            add_largest(run, label("%s%s median", place.text, name.text).text, total->p50);
        add_largest(run, label("%s%s %s", place.text, name.text, total->p99 ? "p99" : "max").text,
                    total->p99 ? total->p99 : total->max);
    }
}

/* The function of the program's own that a stack is in; "" if it has none. */
static struct label function_at(const struct analysis *analysis, stack_id stack)
{
    const stack_id place = sites_place(analysis, stack);
    return place ? stacks_function(&analysis->trace->stacks, &analysis->trace->names, place)
                 : (struct label){0};
}

static struct label function_of_cause(const struct analysis *analysis, const struct cause *cause)
{
    const bool has_place = cause->what != WHAT_CPU && !REASON_KINDS[cause->reason].for_work;
    return function_at(analysis, has_place ? cause->culprit.stack : 0);
}

/* Without threads, lines or addresses. */
static struct label lasting_cause(const struct analysis *analysis, const struct cause *cause)
{
    static const char *const WAYS[THROUGH_COUNT] = {[THROUGH_NOTHING] = "",
                                                    [THROUGH_LOCK] = ", through a lock",
                                                    [THROUGH_QUEUE] = ", through a queue",
                                                    [THROUGH_REQUEST] = ", for another request"};
    const struct label function = function_of_cause(analysis, cause);
    return label("%s%s%s%s",
                 cause->reason ? REASON_KINDS[cause->reason].name : WHAT_NAMES[cause->what],
                 *function.text ? " in " : "", function.text, WAYS[cause->through]);
}

/* The same in plain words, for the viewer. */
static struct label plain_cause(const struct analysis *analysis, const struct cause *cause)
{
    static const char *const WAYS[THROUGH_COUNT] = {[THROUGH_NOTHING] = "it",
                                                    [THROUGH_LOCK] = "a lock's holder",
                                                    [THROUGH_QUEUE] = "another thread",
                                                    [THROUGH_REQUEST] = "a request ahead"};
    const struct reason_kind_info *reason = &REASON_KINDS[cause->reason];
    const struct label doing = cause->reason                 ? label("waits %s", reason->phrase)
                               : cause->what == WHAT_RUNNING ? label("runs")
                               : cause->what == WHAT_SLEEP   ? label("sleeps")
                               : cause->what == WHAT_CPU
                                   ? label("waits for a CPU")
                                   : label("waits (%s)", WHAT_NAMES[cause->what]);
    const struct label function = function_of_cause(analysis, cause);
    return label("%s %s%s%s", WAYS[cause->through], doing.text, *function.text ? " in " : "",
                 function.text);
}

static void add_causes(const struct run *run)
{
    const struct diagnosis *diagnosis = &run->analysis->diagnosis;
    VEC_EACH (cause, &diagnosis->causes) {
        const struct label name =
            (run->use == COMPARISON_TO_VIEW ? plain_cause : lasting_cause)(run->analysis, cause);
        add(run, SECTION_CAUSE, name.text, cause->time / MAX(diagnosis->jobs, 1));
        if (cause->slow_time)
            add(run, SECTION_SLOW_CAUSE, name.text,
                cause->slow_time / MAX(diagnosis->slow_jobs, 1));
    }
}

/* An object is known by where it was made or waited for, or else by who waits for it most. */
static struct label lasting_object(const struct analysis *analysis, const struct object *object,
                                   thread_id waiter)
{
    const char *kind = OBJECT_KINDS[object->kind].name;
    const struct label made = function_at(analysis, object->created);
    const struct label waited = function_at(analysis, object->stack);
    if (object->kind == OBJECT_JOIN)
        return label("%s", kind);
    if (*made.text)
        return label("%s made in %s", kind, made.text);
    if (*waited.text)
        return label("%s in %s", kind, waited.text);
    return label("%s of %s", kind, words_family(analysis, waiter).text);
}

/* Counts, for each name of an object, the runs from the first on that have it. */
static void count_object_names(const struct run *run, struct map *runs_by_name)
{
    EACH_OBJECT_TOTAL (total, &run->analysis->totals) {
        const name_id name = names_intern(&run->comparison->names,
                                          trace_object_name(run->analysis->trace, total->object));
        if (map_get(runs_by_name, 0, name) == run->number)
            map_put(runs_by_name, 0, name, (uint32_t)run->number + 1);
    }
}

/* A name that every run has is taken to mean one thing, unless it only numbers a descriptor. */
static void add_objects(const struct run *run, const struct map *runs_by_name)
{
    const struct analysis *analysis = run->analysis;
    struct table waiters = table_of_object_threads(analysis, EVERYTHING);
    struct map chief = {0};
    for (size_t i = waiters.count; i-- > 0;)
        map_put(&chief, 0, sum_at(&waiters, i)->link.object, sum_at(&waiters, i)->link.thread);
    EACH_OBJECT_TOTAL (total, &analysis->totals) {
        const struct object *object = trace_object(analysis->trace, total->object);
        const char *name = trace_object_name(analysis->trace, total->object);
        const struct label lasting =
            lasting_object(analysis, object, map_get(&chief, 0, total->object));
        const bool never_by_name = object->kind == OBJECT_PIPE || object->kind == OBJECT_SOCKET ||
                                   object->kind == OBJECT_JOIN;
        const bool in_all = map_get(runs_by_name, 0, names_intern(&run->comparison->names, name)) ==
                            run->comparison->runs;
        const char *shown = never_by_name ? lasting.text : name;
        add_keyed(run, SECTION_OBJECT, in_all ? shown : lasting.text, shown,
                  object_is_lock(object) ? total->held_up : total->path);
    }
    map_free(&chief);
    table_free(&waiters);
}

static nanos largest(const struct measure *measure)
{
    nanos most = 0;
    for (size_t run = 0; run < RUNS_MAX; run++)
        most = MAX(most, measure->values[run]);
    return most;
}

static int by_section(const void *left, const void *right)
{
    const struct measure *a = left;
    const struct measure *b = right;
    if (a->section != b->section)
        return COMPARE(a->section, b->section);
    static const bool BY_SIZE[SECTION_COUNT] = {
        [SECTION_HANDLER] = true, [SECTION_CAUSE] = true,  [SECTION_SLOW_CAUSE] = true,
        [SECTION_THREAD] = true,  [SECTION_OBJECT] = true, [SECTION_FUNCTION] = true};
    if (BY_SIZE[a->section] && largest(a) != largest(b))
        return COMPARE(largest(b), largest(a));
    return COMPARE(a->name, b->name);
}

static void fill(const struct table *table, size_t index, struct row *row)
{
    const struct comparison *comparison = table->source;
    const struct measure *measure = &comparison->measures.items[(size_t)table->whole + index];
    const nanos change = measure->values[comparison->runs - 1] - measure->values[0];
    struct cell *cell = row->cells;
    *cell++ = text(SECTION_NAMES[measure->section]);
    *cell++ = text(names_text(&comparison->names, measure->name));
    *cell++ = text(measure->words ? measure->words : names_text(&comparison->names, measure->name));
    for (size_t run = 0; run < comparison->runs; run++)
        *cell++ =
            (struct cell){.number = measure->values[run], .absent = !(measure->present >> run & 1)};
    const struct label percent =
        measure->values[0] ? label(" (%+.0f%%)", 100 * (double)change / (double)measure->values[0])
                           : (struct label){0};
    *cell = kept(row, change ? label("%s%s%s", change > 0 ? "+" : "-",
                                     nanos_span(llabs(change)).text, percent.text)
                             : (struct label){0});
}

static void make_columns(struct comparison *comparison)
{
    struct column *column = comparison->columns;
    *column++ = (struct column){"section", NULL, CELL_TEXT, 0};
    *column++ = (struct column){"name", NULL, CELL_TEXT, 0};
    *column++ = (struct column){NULL, "", CELL_TEXT, 0};
    for (size_t run = 0; run < comparison->runs; run++)
        *column++ = (struct column){comparison->titles[run], comparison->titles[run], CELL_SPAN, 0};
    *column = (struct column){NULL, "change", CELL_TEXT, 1};
    comparison->type =
        (struct table_type){comparison->columns, comparison->runs + 4, fill, "None."};
}

void comparison_make(struct comparison *comparison, char *const *titles,
                     const struct analysis *analyses, size_t runs, enum comparison_use use)
{
    struct map runs_by_name = {0};
    bool one_service_each = true;
    *comparison = (struct comparison){runs, .of_servers = true};
    for (size_t number = 0; number < runs; number++) {
        comparison->titles[number] = titles[number];
        comparison->endings[number] = ending_words(&analyses[number]);
        comparison->of_servers &= analyses[number].diagnosis.lead == JOB_REQUEST;
        one_service_each &= analyses[number].diagnosis.services.count == 1;
        count_object_names(&(struct run){comparison, &analyses[number], number, use},
                           &runs_by_name);
    }
    for (size_t number = 0; number < runs; number++) {
        const struct run run = {comparison, &analyses[number], number, use};
        add_totals(&run);
        add_services(&run, one_service_each);
        add_handlers(&run, one_service_each);
        add_causes(&run);
        add_objects(&run, &runs_by_name);
        if (use == COMPARISON_TO_VIEW)
            add_functions(&run);
    }
    map_free(&runs_by_name);
    VEC_SORT(&comparison->measures, by_section);
    make_columns(comparison);
}

bool comparison_shows(const struct comparison *comparison, enum section section)
{
    const bool is_of_path = section >= SECTION_PATH && section <= SECTION_OBJECT;
    return !is_of_path || !comparison->of_servers;
}

struct table comparison_table(const struct comparison *comparison, enum section section)
{
    struct table table = {&comparison->type, .source = comparison};
    VEC_EACH (measure, &comparison->measures) {
        if (section == SECTION_COUNT || measure->section == section)
            table.count++;
        else if (!table.count)
            table.whole++; /* the rows before the section's */
    }
    return table;
}

void comparison_free(struct comparison *comparison)
{
    names_free(&comparison->names);
    VEC_FREE(&comparison->measures);
    map_free(&comparison->by_key);
}

void comparison_add_endings(struct page *page, const struct comparison *comparison)
{
    for (size_t run = 0; run < comparison->runs; run++)
        if (*comparison->endings[run].text)
            page_add_text(
                page, LINE_WARNING, 0,
                label("In %s, %s.", comparison->titles[run], comparison->endings[run].text).text);
}
