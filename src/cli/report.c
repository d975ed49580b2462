#include "report/report.h"

#include <string.h>

#include "cli/command.h"
#include "explain/derive/derive.h"

static bool choose_view(const struct options *options, const struct topic **topic,
                        struct error *error)
{
    const char *name = options->view ? options->view : "summary";
    /* Of the summary's tables, this is the one to plot. */
    *topic = topic_named(options->tsv && strcmp(name, "summary") == 0
                             ? options->view ? "thread-counts" : "threads"
                             : name);
    if (*topic || strcmp(name, "summary") == 0)
        return true;
    struct buffer names = {0};
    for (size_t i = 0; topic_at(i); i++)
        buffer_printf(&names, ", %s", topic_at(i)->name);
    error_format(error, "no view '%s'; choose from summary%s", name, names.items);
    VEC_FREE(&names);
    return false;
}

static bool print_view(const struct options *options, const struct analysis *analysis,
                       const struct topic *topic, struct error *error)
{
    struct table table = topic->make(analysis, EVERYTHING);
    const bool sound = store_check(analysis->store, error);
    if (sound && options->json) {
        report_json_view(stdout, topic->name, table);
        return true;
    }
    if (sound && options->markdown) {
        report_markdown_table(stdout, table, SIZE_MAX);
        return true;
    }
    if (sound && !options->tsv) {
        struct page page = session_page();
        page_add_heading(&page, label("%s: %s", analysis->program.name.text, topic->name).text);
        page_add_text(&page, LINE_NOTE, 0, topic->note);
        page_add_table(&page, table, SIZE_MAX, 0);
        return session_print_page(analysis, &page, error);
    }
    if (sound)
        report_tsv(stdout, &table);
    table_free(&table);
    return sound;
}

static void print_views(FILE *out)
{
    fputs("\nViews:\n", out);
    for (size_t i = 0; topic_at(i); i++)
        fprintf(out, "  %-20s%s\n", topic_at(i)->name, topic_at(i)->note);
}

static bool print_summary(const struct options *options, const struct analysis *analysis,
                          struct error *error)
{
    if (options->json) {
        report_json_summary(stdout, analysis);
        return true;
    }
    if (options->markdown) {
        report_markdown(stdout, analysis, basename(options->operands[0]));
        return store_check(analysis->store, error);
    }
    struct page page = session_page();
    page_add_summary(&page, analysis);
    return session_print_page(analysis, &page, error);
}

static bool print(const struct options *options, struct analysis *analysis, struct error *error)
{
    const struct topic *topic = NULL;
    choose_view(options, &topic, error);
    if (!topic || topic_is_of_diagnosis(topic))
        analysis_complete(analysis);
    else if (topic->make == table_of_stalls)
        analysis_complete_stalls(analysis);
    return topic ? print_view(options, analysis, topic, error)
                 : print_summary(options, analysis, error);
}

static int run(const struct options *options, struct error *error)
{
    const struct topic *topic = NULL;
    return choose_view(options, &topic, error) ? session_run(options, print, error) : STATUS_USAGE;
}

const struct command REPORT_COMMAND = {
    .name = "report",
    .bit = FOR_REPORT,
    .usage = "report TRACE [--json | --tsv | --markdown] [--view NAME]",
    .purpose = "print the objects, stalls, critical path and threads",
    .examples = "  whywait report trace.txt\n"
                "  whywait report run.ww --json | jq '.objects[0]'\n"
                "  whywait report run.ww --view transitions --object 0x601040\n",
    .least_operands = 1,
    .most_operands = 1,
    .more_help = print_views,
    .run = run,
};
