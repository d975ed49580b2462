#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/progress.h"
#include "base/text.h"
#include "cli/command.h"

#define VERSION "0.1.0"

static const struct command *const COMMANDS[] = {&VIEWER_COMMAND, &TOP_COMMAND,    &RECORD_COMMAND,
                                                 &REPORT_COMMAND, &WHY_COMMAND,    &WHATIF_COMMAND,
                                                 &DIFF_COMMAND,   &IMPORT_COMMAND, &EXPORT_COMMAND,
                                                 &SQL_COMMAND,    &SYMBOLS_COMMAND};

static const struct command *command_named(const char *name)
{
    for (size_t i = 1; name && i < COUNT_OF(COMMANDS); i++)
        if (strcmp(COMMANDS[i]->name, name) == 0)
            return COMMANDS[i];
    return &VIEWER_COMMAND;
}

static void print_help(FILE *out, const struct command *command)
{
    const bool all = command == &VIEWER_COMMAND;
    if (all)
        fputs("whywait tells why a threaded Linux program waited.\n\n", out);
    fputs("Usage:\n", out);
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        if (all || COMMANDS[i] == command)
            fprintf(out, "  whywait %s\n      %s\n", COMMANDS[i]->usage, COMMANDS[i]->purpose);
    if (!(command->bit & (FOR_RECORD | FOR_TOP | FOR_SYMBOLS)))
        fputs(
            "\nTRACE is a store (.ww), a trace.dat, a perf.data, or text from tracefs, trace-cmd,\n"
            "perf script or atrace; it may be compressed, and - is standard input.\n",
            out);
    fputs("\nOptions:\n", out);
    options_print_help(out, command->bit);
    if (command->more_help)
        command->more_help(out);
    fputs("\nExamples:\n", out);
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        if (all || COMMANDS[i] == command)
            fputs(COMMANDS[i]->examples, out);
}

static int run(const struct command *command, int argc, char **argv, struct error *error)
{
    struct options options;
    if (!options_parse(&options, command->bit, argc, argv, error))
        return STATUS_USAGE;
    /* What is meant for another program is always UTF-8. */
    if ((options.json || options.tsv || options.markdown || command->bit == FOR_EXPORT) &&
        (options.output || !isatty(STDOUT_FILENO)))
        text_set_ascii(false);
    if (options.help) {
        print_help(stdout, command);
        return STATUS_DONE;
    }
    if (options.version) {
        puts("whywait " VERSION);
        return STATUS_DONE;
    }
    if (options.operand_count >= command->least_operands &&
        options.operand_count <= command->most_operands)
        return command->run(&options, error);
    if (options.operand_count < command->least_operands)
        error_format(error, "%s: whywait %s",
                     options.operand_count ? "something is missing" : "name a trace",
                     command->usage);
    else if (command == &VIEWER_COMMAND && access(options.operands[0], F_OK) != 0)
        error_format(error, "no command '%s'", options.operands[0]);
    else
        error_format(error, "'%s' is one word too many", options.operands[command->most_operands]);
    return STATUS_USAGE;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "");
    text_set_ascii(strcmp(nl_langinfo(CODESET), "UTF-8") != 0);
    progress_catch_signals();
    signal(SIGXFSZ, SIG_IGN); /* so that a file size limit is an error like a full disk */

    const struct command *command = command_named(argc > 1 ? argv[1] : NULL);
    const bool named = command != &VIEWER_COMMAND;
    struct error error = {0};
    int status = run(command, argc - named, argv + named, &error);
    if (progress_signal()) {
        /* All is cleaned up; now let the shell see what ended us. */
        signal(progress_signal(), SIG_DFL);
        raise(progress_signal());
    }
    if (status == STATUS_DONE && (fflush(stdout) != 0 || ferror(stdout))) {
        error_format(&error, "cannot write the output: %s", strerror(errno));
        status = STATUS_FAILED;
    }
    if (status == STATUS_USAGE && *error.text)
        text_line(stderr, "whywait: %s; see whywait %s%s--help", error.text, command->name,
                  named ? " " : "");
    else if (status != STATUS_DONE && *error.text)
        text_line(stderr, "whywait: %s", error.text);
    return status;
}
