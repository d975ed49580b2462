#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "explain/jobs/handlers.h"
#include "explain/program/ending.h"
#include "explain/totals/cpu_budget.h"
#include "model/endings.h"
#include "present/wording/ending.h"
#include "present/wording/estimates.h"
#include "present/wording/findings.h"
#include "present/wording/others.h"
#include "present/wording/recording_cost.h"
#include "present/wording/services.h"
#include "present/wording/warnings.h"
#include "present/wording/words.h"
#include "report/json.h"
#include "report/report.h"

json_t *report_json_string(const char *raw)
{
    if (!*raw)
        return json_null();
    struct buffer mended = {0};
    text_mend(&mended, raw);
    json_t *value = mem_check(json_string(buffer_text(&mended)));
    VEC_FREE(&mended);
    return value;
}

static void set_number(json_t *object, const char *key, int64_t value)
{
    json_object_set_new(object, key, json_integer(value));
}

static json_t *words_of(const char *text)
{
    json_t *words = json_array();
    for (size_t length; (length = strcspn(text, " ")); text += length + !!text[length])
        json_array_append_new(words, json_stringn(text, length));
    return words;
}

static json_t *cell_value(enum cell_type type, const struct cell *cell)
{
    if (type == CELL_WORDS)
        return words_of(cell->text);
    if (cell->absent)
        return json_null();
    if (type == CELL_ADDRESS)
        return json_sprintf("0x%" PRIx64, (uint64_t)cell->number);
    if (cell->is_real)
        return json_real(strtod(cell->text, NULL));
    return cell->text ? report_json_string(cell->text) : json_integer(cell->number);
}

static json_t *rows_of(struct table table)
{
    json_t *rows = json_array();
    for (size_t number = 0; number < table.count; number++) {
        struct row row;
        table_row(&table, number, &row);
        json_t *object = json_object();
        for (size_t i = 0; i < table.type->column_count; i++) {
            const struct column *column = &table.type->columns[i];
            if (column->key)
                json_object_set_new(object, column->key, cell_value(column->type, &row.cells[i]));
        }
        json_array_append_new(rows, object);
    }
    table_free(&table);
    return rows;
}

static void dump(FILE *out, json_t *root)
{
    /* In ASCII, since C1 controls and direction overrides would otherwise reach the terminal. */
    json_dumpf(root, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fputc('\n', out);
    json_decref(root);
}

void report_json_rows(FILE *out, struct table table)
{
    dump(out, rows_of(table));
}

static json_t *begin(const struct analysis *analysis)
{
    const struct program *program = &analysis->program;
    return mem_check(json_pack("{s:{s:o, s:o}}", "program", "name",
                               report_json_string(program->name.text), "pid",
                               program->pid ? json_integer(program->pid) : json_null()));
}

static void set_window(json_t *root, const struct analysis *analysis)
{
    set_number(root, "start_ns", analysis->totals.start);
    set_number(root, "end_ns", analysis->totals.end);
    set_number(root, "cpus", analysis->program.key.cpus);
}

static void finish(FILE *out, json_t *root, const struct analysis *analysis)
{
    struct warnings warnings;
    warnings_gather(analysis, &warnings);
    json_t *list = json_object_get(root, "warnings")
                       ? json_incref(json_object_get(root, "warnings"))
                       : json_array();
    for (size_t i = 0; i < warnings.count; i++)
        json_array_append_new(list, report_json_string(warnings.items[i].text));
    json_object_set_new(root, "warnings", list);
    warnings_free(&warnings);
    dump(out, root);
}

static json_t *cpu_budget_of(const struct analysis *analysis)
{
    const struct cpu_budget *budget = &analysis->diagnosis.budget;
    json_t *parts = json_object();
    set_number(parts, "work_ns", budget->work);
    json_object_set_new(parts, "overhead_ns",
                        cpu_budget_sees_overhead(analysis) ? json_integer(budget->overhead)
                                                           : json_null());
    set_number(parts, "idle_ns", budget->idle);
    json_object_set_new(parts, "others_ns",
                        cpu_budget_sees_others(analysis) ? json_integer(budget->others)
                                                         : json_null());
    return parts;
}

static void set_diagnosis(json_t *root, const struct analysis *analysis)
{
    const struct diagnosis *diagnosis = &analysis->diagnosis;
    json_t *jobs = mem_check(json_pack("{s:s}", "kind", JOB_KIND_PLURALS[diagnosis->lead]));
    set_number(jobs, "count", diagnosis->jobs);
    set_number(jobs, "slow", diagnosis->slow_jobs);
    set_number(jobs, "walked", diagnosis->walked_jobs);
    set_number(jobs, "time_ns", diagnosis->time);
    set_number(jobs, "slow_ns", diagnosis->slow_time);
    set_number(jobs, "unknown_ns", diagnosis->unknown_time);
    json_object_set_new(root, "jobs", jobs);
    json_object_set_new(root, "cpu_budget",
                        trace_has_states(analysis->trace) ? cpu_budget_of(analysis) : json_null());
    set_number(root, "unsampled_ns", diagnosis->budget.unsampled);
    json_object_set_new(root, "overhead", rows_of(table_of_overhead(analysis, EVERYTHING)));
    json_object_set_new(root, "services", rows_of(table_of_services(analysis, EVERYTHING)));
    json_object_set_new(root, "handlers", rows_of(table_of_handlers(analysis, EVERYTHING)));
    json_object_set_new(root, "peers", rows_of(table_of_peers(analysis, EVERYTHING)));
    json_object_set_new(root, "causes", rows_of(table_of_causes(analysis, EVERYTHING)));
    json_object_set_new(root, "findings", rows_of(table_of_findings(analysis, EVERYTHING)));
    json_t *notes = json_array();
    for (size_t i = diagnosis_faults(diagnosis); i < diagnosis->findings.count; i++) {
        char *text = finding_text(analysis, i);
        json_array_append_new(notes, report_json_string(text));
        free(text);
    }
    if (*finding_unknown_text(analysis).text)
        json_array_append_new(notes, report_json_string(finding_unknown_text(analysis).text));
    VEC_EACH (total, &diagnosis->services)
        if (*services_note(analysis, total).text)
            json_array_append_new(notes, report_json_string(services_note(analysis, total).text));
    if (*estimates_note(analysis).text)
        json_array_append_new(notes, report_json_string(estimates_note(analysis).text));
    if (*recording_cost_note(analysis).text)
        json_array_append_new(notes, report_json_string(recording_cost_note(analysis).text));
    json_object_set_new(root, "notes", notes);
    char *others = others_describe(analysis);
    json_object_set_new(root, "others", others ? report_json_string(others) : json_null());
    free(others);
}

/* Null where nothing is amiss. */
static json_t *ending_of(const struct analysis *analysis)
{
    const struct program_ending ending = program_ending_of(&analysis->program, analysis->trace);
    const struct label words = ending_words(analysis);
    if (!*words.text)
        return json_null();
    const struct label signal =
        ending.own.signal ? signal_name(ending.own.signal) : (struct label){0};
    return json_pack(
        "{s:b, s:o, s:o, s:i, s:o}", "crashed", program_has_crashed(ending, analysis->trace),
        "signal", report_json_string(signal.text), "exit_status",
        ending.own.status ? json_integer(ending.own.status) : json_null(), "crashed_children",
        (int)ending.crashes, "text", report_json_string(words.text));
}

void report_json_summary(FILE *out, const struct analysis *analysis)
{
    const struct totals *totals = &analysis->totals;
    json_t *levels = json_object();
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        set_number(levels, label("%s_ns", LEVEL_NAMES[level]).text,
                   totals_level(totals, level, analysis->program.key.cpus));
    json_t *path = json_object();
    for (enum behaviour how = 0; how < BEHAVIOUR_COUNT; how++)
        set_number(path, label("%s_ns", BEHAVIOUR_NAMES[how]).text, totals_behaviour(totals, how));
    struct table stalls = table_of_stalls(analysis, EVERYTHING);
    stalls.count = MIN(stalls.count, 100);

    json_t *root = begin(analysis);
    set_window(root, analysis);
    set_number(root, "detail_ns", analysis_detailed_time(analysis));
    json_object_set_new(root, "estimated", json_boolean(analysis_lacks_detail(analysis)));
    json_object_set_new(root, "ending", ending_of(analysis));
    const enum counter switches =
        trace_has_states(analysis->trace) ? COUNTER_SWITCHES : COUNTER_SWITCH_SAMPLES;
    set_number(root, "switches", analysis->trace->counters[switches]);
    const struct usage usage = analysis->totals.usage;
    const bool accounted = usage.user || usage.system;
    set_number(root, "running_ns", usage.running);
    json_object_set_new(root, "user_ns", accounted ? json_integer(usage.user) : json_null());
    json_object_set_new(root, "system_ns", accounted ? json_integer(usage.system) : json_null());
    set_number(root, "samples", analysis->trace->counters[COUNTER_SAMPLES]);
    json_object_set_new(root, "concurrency", levels);
    json_object_set_new(root, "path", path);
    json_object_set_new(root, "commands", rows_of(table_of_commands(analysis, EVERYTHING)));
    json_object_set_new(root, "loops", rows_of(table_of_loops(analysis, EVERYTHING)));
    json_object_set_new(root, "threads", rows_of(table_of_threads(analysis, EVERYTHING)));
    json_object_set_new(root, "objects", rows_of(table_of_objects(analysis, EVERYTHING)));
    json_object_set_new(root, "stalls", rows_of(stalls));
    set_diagnosis(root, analysis);
    finish(out, root, analysis);
}

void report_json_view(FILE *out, const char *view, struct table table)
{
    json_t *root = begin(table.analysis);
    set_window(root, table.analysis);
    json_object_set_new(root, "view", report_json_string(view));
    json_object_set_new(root, "rows", rows_of(table));
    set_number(root, "rows_omitted", table.omitted);
    finish(out, root, table.analysis);
}

/* Innermost first. */
static json_t *frames_of(const struct trace *trace, stack_id stack)
{
    json_t *frames = json_array();
    for (; stack; stack = stacks_frame(&trace->stacks, stack)->caller)
        json_array_append_new(
            frames, report_json_string(stacks_describe(&trace->stacks, &trace->names, stack).text));
    return frames;
}

void report_json_why(FILE *out, const struct analysis *analysis, const struct why *why)
{
    static const struct why NO_STALL;
    const struct trace *trace = analysis->trace;
    const bool found = why != NULL;
    why = found ? why : &NO_STALL;
    const struct stall *stall = &why->stall;
    json_t *root = begin(analysis);
    json_object_set_new(
        root, "tid", found ? json_integer(trace_thread(trace, stall->thread)->tid) : json_null());
    json_object_set_new(root, "name", report_json_string(trace_thread_name(trace, stall->thread)));
    json_object_set_new(root, "start_ns", found ? json_integer(stall->start) : json_null());
    json_object_set_new(root, "end_ns", found ? json_integer(stall->end) : json_null());
    json_object_set_new(root, "object",
                        report_json_string(trace_object_name(trace, stall->object)));
    json_object_set_new(root, "kind",
                        report_json_string(found ? STALL_KIND_NAMES[stall->kind] : ""));
    json_object_set_new(
        root, "site",
        report_json_string(words_site(analysis, why_waiter_stack(analysis, why)).text));
    const stack_id handler = found ? handlers_of_stall(analysis, stall) : 0;
    json_object_set_new(root, "handler",
                        handler ? report_json_string(handlers_name(trace, handler).text)
                                : json_null());
    json_object_set_new(root, "waiter_stack", frames_of(trace, why_waiter_stack(analysis, why)));
    json_object_set_new(root, "culprit_stack",
                        frames_of(trace, why->totals.count ? why->totals.items->step.stack : 0));
    set_number(root, "inferred_wakers", why->inferred);
    json_object_set_new(root, "totals", rows_of(table_of_why(analysis, why)));
    json_object_set_new(root, "steps",
                        rows_of(table_of_steps(analysis, why->steps.items, why->steps.count)));
    set_number(root, "steps_omitted", why->omitted);
    finish(out, root, analysis);
}

void report_json_whatif(FILE *out, const struct prediction *prediction, struct table curve)
{
    json_t *root = begin(curve.analysis);
    json_t *doubts = json_array();
    struct warnings worded;
    doubts_gather(prediction, &worded);
    VEC_EACH (warning, &worded)
        json_array_append_new(doubts, report_json_string(warning->text));
    warnings_free(&worded);
    set_number(root, "recorded_ns", prediction->recorded);
    set_number(root, "recorded_cpus", curve.analysis->program.key.cpus);
    set_number(root, "predicted_ns", VEC_LAST(&prediction->curve)->elapsed);
    json_object_set_new(root, "limit_ns",
                        prediction->limit ? json_integer(prediction->limit) : json_null());
    json_object_set_new(root, "curve", rows_of(curve));
    json_object_set_new(root, "warnings", doubts);
    finish(out, root, curve.analysis);
}

void report_json_diff(FILE *out, const struct comparison *comparison)
{
    json_t *root = mem_check(json_pack("{s:[]}", "runs"));
    for (size_t run = 0; run < comparison->runs; run++)
        json_array_append_new(
            json_object_get(root, "runs"),
            json_pack("{s:o, s:o, s:I}", "name", report_json_string(comparison->titles[run]),
                      "ending", report_json_string(comparison->endings[run].text), "elapsed_ns",
                      (json_int_t)comparison->measures.items->values[run]));
    for (enum section section = 0; section < SECTION_FUNCTION; section++)
        json_object_set_new(root, SECTION_NAMES[section], json_array());
    VEC_EACH (measure, &comparison->measures) {
        json_t *values = json_array();
        for (size_t run = 0; run < comparison->runs; run++)
            json_array_append_new(values, measure->present >> run & 1
                                              ? json_integer(measure->values[run])
                                              : json_null());
        json_array_append_new(
            json_object_get(root, SECTION_NAMES[measure->section]),
            json_pack("{s:o, s:o}", "name",
                      report_json_string(names_text(&comparison->names, measure->name)),
                      "values_ns", values));
    }
    dump(out, root);
}
