/* A command is one file and one of these. Only this folder prints errors. */
#ifndef WW_CLI_COMMAND_H
#define WW_CLI_COMMAND_H

#include "cli/options.h"
#include "present/pages/page.h"
#include "present/wording/warnings.h"

struct command {
    const char *name;
    enum command_bit bit;
    const char *usage;
    const char *purpose;
    const char *examples;
    int least_operands, most_operands;
    void (*more_help)(FILE *out); /* or NULL */
    /* Returns the exit status. It has filled `error` if that is to be printed. */
    int (*run)(const struct options *options, struct error *error);
};

extern const struct command VIEWER_COMMAND, RECORD_COMMAND, TOP_COMMAND, IMPORT_COMMAND,
    REPORT_COMMAND, WHY_COMMAND, EXPORT_COMMAND, SQL_COMMAND, WHATIF_COMMAND, DIFF_COMMAND,
    SYMBOLS_COMMAND;

/* What the commands share, in session.c. */

/* Recovers a recording of that name that was never saved, and says so. Returns the name of the file
 * to open, which the caller frees; or NULL. */
char *session_recover(const char *path, struct error *error);
/* Opens the operand and applies the shared options. Close it whether or not this succeeds. */
bool session_open(struct analysis *analysis, const struct options *options, struct error *error);
bool session_open_path(struct analysis *analysis, const char *path, const struct options *options,
                       struct error *error);
void session_close(struct analysis *analysis);
typedef bool session_work(const struct options *options, struct analysis *analysis,
                          struct error *error);
/* Opens, works, warns and closes. Returns the exit status. */
int session_run(const struct options *options, session_work *work, struct error *error);
/* Fails if the moment lies outside the program's window. */
bool session_moment(const struct analysis *analysis, const struct moment *moment, nanos *time,
                    struct error *error);
/* Shows progress on stderr, if that is a terminal, until the next call with false. */
void session_show_progress(bool show);
void session_warn(const struct warnings *warnings);
void session_print_warnings(const struct analysis *analysis);
/* "app (500), 3 threads, 20 ms, from 31 events" */
struct label session_describe(const struct analysis *analysis);
/* An empty page as wide as stdout. */
struct page session_page(void);
/* Prints it, unless making it ran into damage, and frees it. */
bool session_print_page(const struct analysis *analysis, struct page *page, struct error *error);

#endif
