#include <signal.h>
#include <string.h>

#include "cli/command.h"
#include "explain/derive/derive.h"
#include "explain/program/ending.h"
#include "model/endings.h"
#include "present/tables/glyphs.h"
#include "report/report.h"
#include "ui/viewer.h"

#define ROWS_SHOWN 12
#define BAR_CELLS 40

static bool parse_limit(const char *text, double *limit, struct error *error)
{
    char *end = NULL;
    *limit = strtod(text, &end);
    return (end != text && *limit >= 0 && (!*end || strcmp(end, "%") == 0)) ||
           FAIL(error, "--fail-if-slower takes a percentage such as 10%%, not '%s'", text);
}

/* The elapsed times, to one scale. */
static void add_bars(struct page *page, const struct comparison *comparison)
{
    const nanos *elapsed = comparison->measures.items->values;
    nanos longest = 1;
    for (size_t run = 0; run < comparison->runs; run++)
        longest = MAX(longest, elapsed[run]);
    page_add_blank(page);
    for (size_t run = 0; run < comparison->runs; run++) {
        const struct label bar =
            glyphs_bar_across((double)elapsed[run] / (double)longest, BAR_CELLS);
        page_add_text(page, LINE_PLAIN, PAGE_INDENT,
                      label("%s  %s", bar.text, comparison->titles[run]).text);
    }
}

static void add_sections(struct page *page, const struct comparison *comparison)
{
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        const struct table table = comparison_table(comparison, section);
        if (table.count && comparison_shows(comparison, section))
            page_add_section(page, SECTION_HEADINGS[section], table, ROWS_SHOWN);
        if (section == SECTION_TIME && !comparison->of_servers)
            add_bars(page, comparison);
    }
}

static void print(const struct options *options, const struct comparison *comparison)
{
    const struct table all = comparison_table(comparison, SECTION_COUNT);
    if (options->json) {
        report_json_diff(stdout, comparison);
    } else if (options->tsv) {
        report_tsv(stdout, &all);
    } else {
        struct page page = session_page();
        comparison_add_endings(&page, comparison);
        add_sections(&page, comparison);
        report_text(stdout, &page);
        page_free(&page);
    }
}

static bool check_limit(const struct comparison *comparison, double limit, struct error *error)
{
    size_t compared = 0;
    VEC_EACH (measure, &comparison->measures) {
        for (size_t run = 1; measure->decides && measure->present & 1 && run < comparison->runs;
             run++) {
            const double ratio = (double)measure->values[run] / (double)MAX(measure->values[0], 1);
            compared += measure->present >> run & 1;
            if ((double)measure->values[run] > (double)measure->values[0] * (1 + limit / 100))
                return FAIL(error, "%s is %.1f%% slower than %s%s%s, which is more than %g%%",
                            comparison->titles[run], 100 * (ratio - 1), comparison->titles[0],
                            comparison->of_servers ? " in its " : "",
                            comparison->of_servers ? names_text(&comparison->names, measure->name)
                                                   : "",
                            limit);
        }
    }
    return compared ||
           FAIL(error, "the runs have no service in common, so none can be called slower");
}

/* A server is meant to be stopped from outside, in whatever way. */
static bool ended_badly(const struct analysis *run, const struct analysis *first, bool of_servers)
{
    const struct program_ending ending = program_ending_of(&run->program, run->trace);
    const struct program_ending usual = program_ending_of(&first->program, first->trace);
    const bool failed = ending.own.signal || ending.own.status;
    /* A test suite may crash some of its children on purpose, and then does so in every run. */
    if (ending_is_crash(ending.own) || ending.crashes > (failed ? 0 : usual.crashes))
        return true;
    if (ending.own.signal == SIGKILL)
        return true;
    const bool ends_as_usual =
        ending.own.signal == usual.own.signal && ending.own.status == usual.own.status;
    return failed && !ends_as_usual && !of_servers;
}

/* A run that stops early takes less time, and is no faster for that. */
static bool check_endings(const struct comparison *comparison, const struct analysis *analyses,
                          struct error *error)
{
    for (size_t run = 0; run < comparison->runs; run++)
        if (ended_badly(&analyses[run], analyses, comparison->of_servers))
            return FAIL(error, "in %s, %s, so the times cannot be compared",
                        comparison->titles[run], comparison->endings[run].text);
    return true;
}

static bool print_and_check(const struct options *options, const struct analysis *analyses,
                            double limit, struct error *error)
{
    struct comparison comparison;
    comparison_make(&comparison, options->operands, analyses, (size_t)options->operand_count,
                    COMPARISON_TO_PRINT);
    bool done = true;
    for (int run = 0; done && run < options->operand_count; run++)
        done = store_check(analyses[run].store, error);
    if (done) {
        print(options, &comparison);
        fflush(stdout);
    }
    if (done && options->slower)
        done =
            check_endings(&comparison, analyses, error) && check_limit(&comparison, limit, error);
    comparison_free(&comparison);
    return done;
}

static int run(const struct options *options, struct error *error)
{
    double limit = 0;
    if (options->slower && !parse_limit(options->slower, &limit, error))
        return STATUS_USAGE;
    const bool opens_viewer = !options->has_any && viewer_has_terminal();
    struct analysis analyses[RUNS_MAX] = {0};
    bool done = true;
    for (int run = 0; done && run < options->operand_count; run++) {
        done = session_open_path(&analyses[run], options->operands[run], options, error);
        if (done)
            analysis_complete(&analyses[run]);
        if (done && !opens_viewer)
            session_print_warnings(&analyses[run]);
    }
    if (done && opens_viewer)
        done = viewer_compare(options->operands, analyses, (size_t)options->operand_count, error);
    else if (done)
        done = print_and_check(options, analyses, limit, error);
    for (int run = 0; run < options->operand_count; run++)
        session_close(&analyses[run]);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command DIFF_COMMAND = {
    .name = "diff",
    .bit = FOR_DIFF,
    .usage = "diff OLD NEW... [--json | --tsv] [--fail-if-slower PERCENT]",
    .purpose = "set up to 16 runs side by side; with no options, in the viewer",
    .examples = "  whywait diff before.ww after.ww --fail-if-slower 10%\n",
    .least_operands = 2,
    .most_operands = RUNS_MAX,
    .run = run,
};
