#include <string.h>

#include "cli/command.h"
#include "explain/derive/derive.h"
#include "present/tables/glyphs.h"
#include "report/report.h"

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
    static const char *const HEADINGS[SECTION_COUNT] = {
        [SECTION_TIME] = "Time",
        [SECTION_SERVICE] = "Services",
        [SECTION_CAUSE] = "Where the time went, in the run or in an average request, span or cycle",
        [SECTION_SLOW_CAUSE] = "Where it went in a slow one",
        [SECTION_LEVEL] = "Concurrency",
        [SECTION_PATH] = "What the critical path's thread did",
        [SECTION_THREAD] = "Threads, by time on the critical path",
        [SECTION_OBJECT] = "Objects, by what they cost the critical path"};
    /* A server's critical path says nothing. */
    const enum section end = comparison->of_servers ? SECTION_PATH : SECTION_COUNT;
    for (enum section section = 0; section < end; section++) {
        const struct table table = comparison_table(comparison, section);
        if (table.count)
            page_add_section(page, HEADINGS[section], table, ROWS_SHOWN);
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

static int run(const struct options *options, struct error *error)
{
    double limit = 0;
    if (options->slower && !parse_limit(options->slower, &limit, error))
        return STATUS_USAGE;
    struct analysis analyses[RUNS_MAX] = {0};
    struct comparison comparison = {0};
    bool done = true;
    for (int run = 0; done && run < options->operand_count; run++) {
        done = session_open_path(&analyses[run], options->operands[run], options, error);
        if (done) {
            analysis_complete(&analyses[run]);
            session_print_warnings(&analyses[run]);
        }
    }
    if (done)
        comparison_make(&comparison, options->operands, analyses, (size_t)options->operand_count);
    for (int run = 0; done && run < options->operand_count; run++)
        done = store_check(analyses[run].store, error);
    if (done) {
        print(options, &comparison);
        fflush(stdout);
    }
    done = done && (!options->slower || check_limit(&comparison, limit, error));
    comparison_free(&comparison);
    for (int run = 0; run < options->operand_count; run++)
        session_close(&analyses[run]);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command DIFF_COMMAND = {
    .name = "diff",
    .bit = FOR_DIFF,
    .usage = "diff OLD NEW... [--json | --tsv] [--fail-if-slower PERCENT]",
    .purpose = "set up to 16 runs side by side",
    .examples = "  whywait diff before.ww after.ww --fail-if-slower 10%\n",
    .least_operands = 2,
    .most_operands = RUNS_MAX,
    .run = run,
};
