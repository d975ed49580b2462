#include <string.h>

#include "base/text.h"
#include "cli/command.h"
#include "explain/thresholds.h"
#include "report/report.h"

#define SPEED_MIN 0.01

static bool read_cpus(const char *list, struct prediction *prediction, struct error *error)
{
    for (char *end = NULL; list; list = *end ? end + 1 : NULL) {
        const long cpus = strtol(list, &end, 10);
        if (cpus < 1 || cpus > INT32_MAX || (*end && *end != ','))
            return FAIL(error, "--cpus takes numbers above 0, such as 4 or 1,2,4,8");
        VEC_PUSH(&prediction->curve, (struct point){.cpus = (uint32_t)cpus});
    }
    return true;
}

/* 0 if it is not NAME=FACTOR. */
static double speed_in(const char *change)
{
    const char *equals = strrchr(change, '=');
    if (!equals || equals == change)
        return 0;
    char *end = NULL;
    const double speed = strtod(equals + 1, &end);
    return speed >= SPEED_MIN && speed < SPEED_GONE && (!*end || strcmp(end, "x") == 0) ? speed : 0;
}

static bool read_changes(const struct options *options, const struct analysis *analysis,
                         struct changes *changes, struct error *error)
{
    for (size_t i = 0; i < options->faster.count; i++) {
        const char *change = options->faster.items[i];
        if (!changes_add_faster(changes, analysis,
                                label("%.*s", (int)(strrchr(change, '=') - change), change).text,
                                speed_in(change), error))
            return false;
    }
    for (size_t i = 0; i < options->without.count; i++)
        if (!changes_add_without(changes, analysis, options->without.items[i], error))
            return false;
    return true;
}

static const struct column COLUMNS[] = {
    {"cpus", "CPUs", CELL_NUMBER, 0},        {"predicted_ns", "predicted", CELL_SPAN, 0},
    {"speedup", "speed-up", CELL_NUMBER, 0}, {"least_ns", NULL, CELL_SPAN, 0},
    {"most_ns", NULL, CELL_SPAN, 0},         {NULL, "range", CELL_TEXT, 0}};

static void fill(const struct table *table, size_t number, struct row *row)
{
    const struct prediction *prediction = table->source;
    const struct point *point = &prediction->curve.items[number];
    row->scratch[0] = label("%.2f", (double)prediction->recorded / (double)MAX(point->elapsed, 1));
    row->cells[0].number = point->cpus;
    row->cells[1].number = point->elapsed;
    row->cells[2] = (struct cell){.text = row->scratch[0].text, .is_real = true};
    row->cells[3].number = point->least;
    row->cells[4].number = point->most;
    row->scratch[1] = doubts_range(point);
    row->cells[5] =
        (struct cell){.text = row->scratch[1].text, .absent = point->least == point->most};
}

/* Whether a build's jobs need each other, or were only started one after another, no trace shows.
 */
static void add_limit(struct page *page, const struct analysis *analysis,
                      const struct prediction *prediction)
{
    VEC_EACH (fact, &analysis->diagnosis.facts) {
        if (fact->kind == FACT_ONE_AT_A_TIME) {
            page_add_text(
                page, LINE_PLAIN, 0,
                label("That is with %s starting one job at a time, as it did. If its jobs do not "
                      "depend on each other, starting several is what lets more CPUs help.",
                      trace_thread_name(analysis->trace, fact->party.thread))
                    .text);
            return;
        }
    }
    if (!prediction->limit)
        return;
    page_add_text(page, LINE_PLAIN, 0,
                  label("No number of CPUs would bring it below %s, if the same threads do the "
                        "same work and wait for each other as they did.",
                        nanos_span(prediction->limit).text)
                      .text);
    const struct totals *totals = &analysis->totals;
    const uint32_t cpus = analysis->program.key.cpus;
    if (totals_level(totals, LEVEL_OVER, cpus) < (totals->end - totals->start) / 100 * LARGE_SHARE)
        page_add_text(
            page, LINE_PLAIN, 0,
            "It seldom has more to run than it has CPUs. If a setting decides that, such as make's "
            "-j or a pool's size, raising it may gain more than is predicted here.");
}

static bool print(const struct options *options, const struct analysis *analysis,
                  const struct prediction *prediction, struct error *error)
{
    bool has_range = false;
    VEC_EACH (point, &prediction->curve)
        has_range |= point->least != point->most;
    /* The last column is the range. */
    const struct table_type type = {COLUMNS, COUNT_OF(COLUMNS) - !has_range, fill, ""};
    const struct table table = {&type, analysis, prediction, .count = prediction->curve.count};
    struct page page = session_page();
    if (options->json) {
        report_json_whatif(stdout, prediction, table);
    } else if (options->tsv) {
        report_tsv(stdout, &table);
    } else {
        page_add_section(&page,
                         label("%s took %s on %s. Replayed:", analysis->program.name.text,
                               nanos_span(prediction->recorded).text,
                               label_count(analysis->program.key.cpus, "CPU").text)
                             .text,
                         table, SIZE_MAX);
        add_limit(&page, analysis, prediction);
    }
    const bool done = session_print_page(analysis, &page, error);
    struct warnings doubts;
    doubts_gather(prediction, &doubts);
    session_warn(&doubts);
    warnings_free(&doubts);
    return done;
}

static bool predict(const struct options *options, struct analysis *analysis, struct error *error)
{
    const uint32_t own = analysis->program.key.cpus;
    const bool changed = options->faster.count || options->without.count;
    struct prediction prediction = {0};
    struct changes changes = {0};
    for (uint32_t cpus = changed ? own : 1; !options->cpus && cpus <= (changed ? own : 4 * own);
         cpus *= 2)
        VEC_PUSH(&prediction.curve, (struct point){.cpus = cpus});
    const bool done = read_cpus(options->cpus, &prediction, error) &&
                      read_changes(options, analysis, &changes, error) &&
                      whatif_predict(analysis, &changes, &prediction, error) &&
                      print(options, analysis, &prediction, error);
    changes_free(&changes);
    prediction_free(&prediction);
    return done;
}

static int run(const struct options *options, struct error *error)
{
    struct prediction trial = {0};
    bool sound = read_cpus(options->cpus, &trial, error);
    VEC_FREE(&trial.curve);
    for (size_t i = 0; sound && i < options->faster.count; i++)
        sound = speed_in(options->faster.items[i]) > 0 ||
                FAIL(error, "--faster takes NAME=FACTOR, such as parse=2, not '%s'",
                     options->faster.items[i]);
    return sound ? session_run(options, predict, error) : STATUS_USAGE;
}

const struct command WHATIF_COMMAND = {
    .name = "whatif",
    .bit = FOR_WHATIF,
    .usage = "whatif TRACE [--cpus N,...] [--without OBJECT] [--faster NAME=FACTOR]",
    .purpose = "predict the elapsed time after a change",
    .examples = "  whywait whatif run.ww --cpus 1,2,4,8\n"
                "  whywait whatif run.ww --without ledger_lock --faster parse=2\n",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
