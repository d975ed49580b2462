/* Of the files on a command line, chooses those that say what the process works on:
 *
 *     cc1plus -I include -include config.h src/parser.cc -o /tmp/cc4Xq1.s     parser.cc
 *     as -o parser.o /tmp/cc4Xq1.s                                            parser.o
 *     ld -o server crt1.o parser.o main.o                                     server
 *     rustc --edition=2021 /src/regex-1.9/src/lib.rs                          regex-1.9/src/lib.rs
 *     sort a.csv b.csv c.csv                                                  a.csv and 2 more */
#ifndef WW_RECORD_PROC_WORKS_ON_H
#define WW_RECORD_PROC_WORKS_ON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/label.h"

/* A zeroed one has been offered nothing. */
struct works_on {
    uint8_t rank;   /* of the most telling files so far */
    uint32_t count; /* of those */
    struct label first, second;
};

void works_on_offer(struct works_on *choice, const char *path, size_t length, bool is_output);
/* "" if nothing was offered. */
struct label works_on_text(const struct works_on *choice);

#endif
