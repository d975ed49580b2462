/* The command line. One table of options feeds the parser and the help. */
#ifndef WW_CLI_OPTIONS_H
#define WW_CLI_OPTIONS_H

#include <stdio.h>

#include "explain/program/program.h"
#include "ingest/recording.h"

enum status {
    STATUS_DONE,
    STATUS_FAILED,
    STATUS_USAGE,
};

/* Which commands take an option. */
enum command_bit {
    FOR_VIEWER = 1 << 0,
    FOR_IMPORT = 1 << 1,
    FOR_REPORT = 1 << 2,
    FOR_WHY = 1 << 3,
    FOR_RECORD = 1 << 4,
    FOR_EXPORT = 1 << 5,
    FOR_SQL = 1 << 6,
    FOR_WHATIF = 1 << 7,
    FOR_DIFF = 1 << 8,
    FOR_TOP = 1 << 9,
    FOR_SYMBOLS = 1 << 10,
};

struct moment {
    const char *text; /* NULL if not given; what it means depends on the trace */
};

struct options {
    struct program_choice choice;
    struct text_list threads;
    const char *stalled_thread, *object, *service;
    struct moment from, to, at;
    const char *output;
    const char *view;
    const char *format, *stacks;
    const char *cpus, *slower;
    struct text_list without, faster;
    const char *source_folder;
    bool mouse, keys;
    bool has_any; /* option at all */
    bool json, tsv, markdown, stall, help, version;
    struct record_request record;
    const char *user;
    nanos on_stall;
    uint32_t keep;
    bool force;
    char **operands;
    int operand_count;
};

bool options_parse(struct options *options, enum command_bit command, int argc, char **argv,
                   struct error *error);
void options_print_help(FILE *out, enum command_bit command);

#endif
