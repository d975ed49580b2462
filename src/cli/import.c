#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/command.h"
#include "ingest/ingest.h"

/* "dir/run.ftrace.txt" becomes "run.ftrace.ww", in the current folder. */
static struct label default_target(const char *path)
{
    const char *name = strcmp(path, "-") == 0 ? "trace" : basename(path);
    const char *dot = strrchr(name, '.');
    return label("%.*s.ww", (int)(dot && dot != name ? (size_t)(dot - name) : strlen(name)), name);
}

static bool check_target(const char *path, const char *target, bool *replaces, struct error *error)
{
    struct stat status;
    *replaces = stat(target, &status) == 0 && !(S_ISREG(status.st_mode) && status.st_size == 0);
    if (store_recognise(path))
        return FAIL(error, "%s: it is a store already; open it with: whywait %s", path, path);
    if (*replaces && !store_recognise(target))
        return FAIL(error, "%s exists and is not a store; name another with -o", target);
    return true;
}

static int run(const struct options *options, struct error *error)
{
    const struct label fallback = default_target(options->operands[0]);
    char *target = (char *)(options->output ? options->output : fallback.text);
    bool replaces = false;
    if (!check_target(options->operands[0], target, &replaces, error))
        return STATUS_FAILED;
    session_show_progress(true);
    const bool imported = ingest_import(options->operands[0], target, &options->choice, error);
    session_show_progress(false);
    if (!imported)
        return STATUS_FAILED;

    struct analysis analysis;
    const struct options stored = {.choice = options->choice, .operands = &target};
    const bool opened = session_open(&analysis, &stored, error);
    if (opened) {
        const struct program *program = &analysis.program;
        text_line(stdout, "%s %s: %s, %s, %s, from %s", replaces ? "Replaced" : "Wrote", target,
                  program->name.text, label_count(program->threads.count, "thread").text,
                  nanos_span(program->end - program->start).text,
                  label_count((uint64_t)analysis.trace->counters[COUNTER_EVENTS], "event").text);
        session_print_warnings(&analysis);
    }
    session_close(&analysis);
    return opened ? STATUS_DONE : STATUS_FAILED;
}

const struct command IMPORT_COMMAND = {
    .name = "import",
    .bit = FOR_IMPORT,
    .usage = "import TRACE [-o X.ww]",
    .purpose = "turn a trace into a store that opens at once",
    .examples = "  whywait import trace.txt -o run.ww\n"
                "  perf script | whywait import - -o run.ww\n",
    .run = run,
};
