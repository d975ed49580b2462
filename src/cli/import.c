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

static bool is_recording(const char *path)
{
    struct store *store = store_open(path, &(struct error){0});
    const bool recorded = store && trace_is_recording(store_trace(store));
    store_close(store);
    return recorded;
}

static bool check_target(const char *path, const char *target, bool *replaces, struct error *error)
{
    struct stat status;
    *replaces = stat(target, &status) == 0 && !(S_ISREG(status.st_mode) && status.st_size == 0);
    if (store_recognise(path))
        return FAIL(error, "%s: it is a store already; open it with: whywait %s", path, path);
    if (*replaces && !store_recognise(target))
        return FAIL(error, "%s exists and is not a store; name another with -o", target);
    if (*replaces && is_recording(target))
        return FAIL(error, "%s is a recording, which cannot be made again; name another with -o",
                    target);
    return true;
}

static int run(const struct options *options, struct error *error)
{
    const struct label fallback = default_target(options->operands[0]);
    const char *target = options->output ? options->output : fallback.text;
    bool replaces = false;
    char *file = session_recover(options->operands[0], error);
    session_show_progress(true);
    const bool imported = file && check_target(file, target, &replaces, error) &&
                          ingest_import(file, target, &options->choice, error);
    session_show_progress(false);
    free(file);
    if (!imported)
        return STATUS_FAILED;

    struct analysis analysis;
    const bool opened = session_open_path(&analysis, target, options, error);
    if (opened) {
        text_line(stdout, "%s %s: %s", replaces ? "Replaced" : "Wrote", target,
                  session_describe(&analysis).text);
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
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
