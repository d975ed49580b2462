#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "db/query.h"
#include "ingest/draft.h"
#include "report/report.h"

static const struct topic *stacks_of(const struct options *options, const struct analysis *analysis)
{
    const char *usual = analysis && !analysis->trace->counters[COUNTER_SAMPLES] ? "waits" : "cpu";
    const char *name = options->stacks ? options->stacks : usual;
    return topic_named(strcmp(name, "cpu") == 0     ? "stacks"
                       : strcmp(name, "waits") == 0 ? "wait-stacks"
                       : strcmp(name, "path") == 0  ? "path-stacks"
                                                    : "");
}

static bool check_usage(const struct options *options, struct error *error)
{
    const char *format = options->format ? options->format : "";
    if (!strstr(" events chrome folded sqlite ", label(" %s ", format).text) || strchr(format, ' '))
        return FAIL(error, "choose a --format: events, chrome, folded or sqlite");
    if (!stacks_of(options, NULL))
        return FAIL(error, "--stacks is cpu, waits or path");
    return strcmp(format, "sqlite") != 0 || options->output ||
           FAIL(error, "a database needs a name: give -o");
}

static void write_text(FILE *out, const struct options *options, const struct analysis *analysis)
{
    if (strcmp(options->format, "events") == 0)
        report_events(out, analysis);
    else if (strcmp(options->format, "chrome") == 0)
        report_chrome(out, analysis);
    else
        report_folded(out, stacks_of(options, analysis)->make(analysis, EVERYTHING));
}

static bool write_file(const char *path, const struct options *options,
                       const struct analysis *analysis, struct error *error)
{
    if (strcmp(options->format, "sqlite") == 0)
        return store_export(analysis->store, &analysis->filter, path, error);
    /* The draft was just made, so a link in its place was planted. */
    FILE *out = fdopen(open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC), "w");
    if (out)
        write_text(out, options, analysis);
    const bool failed = !out || ferror(out);
    return (out && fclose(out) == 0 && !failed) ||
           FAIL(error, "cannot write %s: %s", options->output, strerror(errno));
}

static bool export(const struct options *options, struct analysis *analysis, struct error *error)
{
    struct stat status;
    if (!options->output) {
        write_text(stdout, options, analysis);
        return store_check(analysis->store, error);
    }
    if (lstat(options->output, &status) == 0 &&
        !(S_ISREG(status.st_mode) && (options->force || status.st_size == 0)))
        return FAIL(error, "%s exists; name another%s", options->output,
                    S_ISREG(status.st_mode) ? ", or replace it with --force" : "");
    const char *draft = draft_begin(options->output, error);
    const bool done = draft && write_file(draft, options, analysis, error) &&
                      store_check(analysis->store, error) &&
                      draft_publish(options->output, DRAFT_REPLACING, error);
    draft_discard();
    return done;
}

static int run(const struct options *options, struct error *error)
{
    return check_usage(options, error) ? session_run(options, export, error) : STATUS_USAGE;
}

const struct command EXPORT_COMMAND = {
    .name = "export",
    .bit = FOR_EXPORT,
    .usage = "export TRACE --format events|chrome|folded|sqlite [-o FILE]",
    .purpose = "hand the results to another tool",
    .examples =
        "  whywait export run.ww --format chrome -o run.json\n"
        "  whywait export run.ww --format folded --stacks path | flamegraph.pl > path.svg\n",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
