#include "cli/command.h"
#include "explain/derive/derive.h"
#include "report/report.h"

static const char *why_no_stall(const struct options *options, const struct analysis *analysis)
{
    if (!trace_has_states(analysis->trace))
        return "The trace has only samples, so it shows no waits.";
    return options->at.text ? "No stall at that time; name a --thread to explain its wait then."
                            : NO_STALLS;
}

static bool print_why(const struct options *options, const struct analysis *analysis,
                      const struct why *why, struct error *error)
{
    if (options->json) {
        report_json_why(stdout, analysis, why);
        return true;
    }
    struct page page = session_page();
    if (why)
        page_add_why(&page, analysis, why);
    else
        page_add_text(
            &page, LINE_PLAIN, 0,
            label("%s: %s", analysis->program.name.text, why_no_stall(options, analysis)).text);
    return session_print_page(analysis, &page, error);
}

static bool explain(const struct options *options, struct analysis *analysis, struct error *error)
{
    nanos at = 0;
    if (options->at.text && !session_moment(analysis, &options->at, &at, error))
        return false;
    if (!options->at.text && !analysis->stalls.ranked.count)
        analysis_complete_stalls(analysis);
    struct stall stall;
    struct why why = {0};
    const bool found = why_choose(analysis, options->at.text ? &at : NULL, &stall);
    if (found)
        why_explain(analysis, &stall, &why);
    const bool done = store_check(analysis->store, error) &&
                      print_why(options, analysis, found ? &why : NULL, error);
    why_free(&why);
    return done;
}

static int run(const struct options *options, struct error *error)
{
    return session_run(options, explain, error);
}

const struct command WHY_COMMAND = {
    .name = "why",
    .bit = FOR_WHY,
    .usage = "why TRACE [--thread TID|NAME] [--at TIME] [--json]",
    .purpose = "explain the worst stall, or the one at TIME",
    .examples = "  whywait why trace.txt\n"
                "  whywait why run.ww --thread collector --at 44.5\n",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
