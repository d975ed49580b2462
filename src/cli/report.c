#include "report/report.h"

#include <string.h>

#include "cli/command.h"

static const struct view {
    const char *name;
    struct table (*table)(const struct analysis *); /* NULL if it needs more than the totals */
} VIEWS[] = {
    {"threads", table_of_threads}, {"objects", table_of_objects}, {"transitions", NULL},
    {"stalls", table_of_stalls},   {"path", table_of_path},       {"concurrency", table_of_levels},
};

static bool choose_view(const struct options *options, const struct view **view,
                        struct error *error)
{
    const char *name = options->view ? options->view : options->tsv ? "threads" : "summary";
    struct label names = label("summary");
    *view = NULL;
    for (size_t i = 0; i < COUNT_OF(VIEWS); i++) {
        if (strcmp(VIEWS[i].name, name) == 0)
            *view = &VIEWS[i];
        names = label("%s, %s", names.text, VIEWS[i].name);
    }
    if (!*view && strcmp(name, "summary") != 0)
        return FAIL(error, "no view '%s'; choose from %s", name, names.text);
    return *view || !options->tsv ||
           FAIL(error, "--tsv prints one table, and the summary has many");
}

static bool print_table(const struct options *options, const char *name, const struct table *table,
                        struct error *error)
{
    if (options->json) {
        report_json_view(stdout, name, table);
    } else if (options->tsv) {
        report_tsv(stdout, table);
    } else {
        struct page page = session_page();
        page_add_text(&page, LINE_HEADING, 0,
                      label("%s: %s", table->analysis->program.name.text, name).text);
        page_add_table(&page, table, SIZE_MAX, 0);
        return session_print_page(table->analysis, &page, error);
    }
    return true;
}

static bool print_view(const struct options *options, const struct analysis *analysis,
                       const struct view *view, struct error *error)
{
    struct handoffs handoffs = {0};
    if (!view->table)
        handoffs_find(analysis, 0, &handoffs);
    const struct table table =
        view->table ? view->table(analysis) : table_of_handoffs(analysis, &handoffs);
    const bool done =
        store_check(analysis->store, error) && print_table(options, view->name, &table, error);
    VEC_FREE(&handoffs.ranked);
    return done;
}

static bool print_summary(const struct options *options, const struct analysis *analysis,
                          struct error *error)
{
    if (options->json) {
        report_json_summary(stdout, analysis);
        return true;
    }
    struct page page = session_page();
    page_add_summary(&page, analysis);
    return session_print_page(analysis, &page, error);
}

static int run(const struct options *options, struct error *error)
{
    const struct view *view = NULL;
    if (!choose_view(options, &view, error))
        return STATUS_USAGE;
    struct analysis analysis;
    const bool done = session_open(&analysis, options, error) &&
                      (view ? print_view(options, &analysis, view, error)
                            : print_summary(options, &analysis, error));
    if (done)
        session_print_warnings(&analysis);
    session_close(&analysis);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command REPORT_COMMAND = {
    .name = "report",
    .bit = FOR_REPORT,
    .usage = "report TRACE [--json | --tsv] [--view NAME]",
    .purpose = "print the objects, stalls, critical path and threads",
    .examples = "  whywait report trace.txt\n"
                "  whywait report run.ww --json | jq '.objects[0]'\n"
                "  whywait report run.ww --view transitions --object 0x601040\n",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
