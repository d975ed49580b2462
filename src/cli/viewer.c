#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "ui/viewer.h"

static int run(const struct options *options, struct error *error)
{
    if (!isatty(STDOUT_FILENO))
        return REPORT_COMMAND.run(options, error);
    struct analysis analysis;
    const char *path = options->operands[0];
    const bool done = session_open(&analysis, options, error) &&
                      viewer_run(&analysis, strcmp(path, "-") == 0 ? "stdin" : basename(path),
                                 options->stall, error);
    session_close(&analysis);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command VIEWER_COMMAND = {
    .name = "",
    .bit = FOR_VIEWER,
    .usage = "TRACE",
    .purpose = "explore it in the terminal; press ? there for the keys",
    .examples = "  whywait trace.txt\n"
                "  perf script | whywait - --stall\n",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
