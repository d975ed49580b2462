/* Command lines hold passwords, so only the words that are safe by their form are kept: the
 * program, the names of options, existing files, and the title that a server sets for itself. Each
 * other word becomes a number, which is the same wherever that word recurs:
 *
 *     mysql -psecret --password secret --defaults-file=/etc/my.cnf KEY=value
 *     mysql -p<1> --password <1> --defaults-file=/etc/my.cnf <2>
 *
 * Every command line that the recorder meets comes through here. */
#ifndef WW_RECORD_COMMAND_LINES_H
#define WW_RECORD_COMMAND_LINES_H

#include <stdbool.h>

#include "model/names.h"

struct command_line {
    name_id arguments;
    name_id works_on; /* see works_on.h */
};

/* Set the first two, and zero the rest. */
struct command_lines {
    struct names *names;
    bool keeps_all;
    struct map kept_lines; /* from the hash of a line to what is known of it */
    struct map numbers;    /* from the hash of a word that was left out to its number */
    struct map left_out;   /* the hashes of those that were arguments, by program */
    uint32_t last_number;
};

/* `words` are those of process `pid`, with a NUL between each two. If that is gone, its files are
 * looked for where `forebear` is, unless that is 0. */
struct command_line command_lines_add(struct command_lines *lines, int32_t pid, int32_t forebear,
                                      const char *words, size_t length);
/* The same for the words that the process has now; zeroed if it has none. */
struct command_line command_lines_read(struct command_lines *lines, int32_t pid);
/* For a command that is about to start, whose title may repeat these words before they are read. */
void command_lines_expect(struct command_lines *lines, char *const *argv);
void command_lines_free(struct command_lines *lines);

#endif
