#include <string.h>

#include "cli/command.h"
#include "report/report.h"

#define ROWS_SHOWN 12

static bool parse_limit(const char *text, double *limit, struct error *error)
{
    char *end = NULL;
    *limit = strtod(text, &end);
    return (end != text && *limit >= 0 && (!*end || strcmp(end, "%") == 0)) ||
           FAIL(error, "--fail-if-slower takes a percentage such as 10%%, not '%s'", text);
}

/* The bars are drawn to one scale only once the longest run is known, so all stay open. */
static void add_bars(struct page *page, const struct comparison *comparison,
                     const struct analysis *analyses)
{
    nanos longest = 1;
    for (size_t run = 0; run < comparison->runs; run++)
        longest = MAX(longest, totals_path(&analyses[run].totals));
    page_add_heading(page, "Critical path, to one scale");
    for (size_t run = 0; run < comparison->runs; run++) {
        page_add_text(
            page, LINE_NOTE, PAGE_INDENT,
            label("%s: %s", comparison->titles[run], analyses[run].program.name.text).text);
        page_add_path_bar(page, &analyses[run], PAGE_INDENT, longest);
    }
}

static void print(const struct options *options, const struct comparison *comparison,
                  const struct analysis *analyses)
{
    static const char *const HEADINGS[SECTION_COUNT] = {
        "Time", "Concurrency", "What the critical path's thread did",
        "Threads, by time on the critical path", "Objects, by what they cost the critical path"};
    const struct table all = comparison_table(comparison, SECTION_COUNT);
    if (options->json) {
        report_json_diff(stdout, comparison);
    } else if (options->tsv) {
        report_tsv(stdout, &all);
    } else {
        struct page page = session_page();
        for (enum section section = 0; section < SECTION_COUNT; section++) {
            page_add_section(&page, HEADINGS[section], comparison_table(comparison, section),
                             ROWS_SHOWN);
            if (section == SECTION_TIME)
                add_bars(&page, comparison, analyses);
        }
        report_text(stdout, &page);
        page_free(&page);
    }
}

static bool check_limit(const struct comparison *comparison, double limit, struct error *error)
{
    const nanos *elapsed = comparison->measures.items->values;
    for (size_t run = 1; run < comparison->runs; run++)
        if ((double)elapsed[run] > (double)elapsed[0] * (1 + limit / 100))
            return FAIL(error, "%s is %.1f%% slower than %s, which is more than %g%%",
                        comparison->titles[run],
                        100 * ((double)elapsed[run] / (double)MAX(elapsed[0], 1) - 1),
                        comparison->titles[0], limit);
    return true;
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
            comparison_add(&comparison, options->operands[run], &analyses[run]);
            session_print_warnings(&analyses[run]);
            done = store_check(analyses[run].store, error);
        }
    }
    if (done) {
        comparison_finish(&comparison);
        print(options, &comparison, analyses);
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
