/* A line of whywait's own format: words, some of them key=value, any of them in double quotes. */
#ifndef WW_IMPORTERS_EVENTS_LINE_H
#define WW_IMPORTERS_EVENTS_LINE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/mem.h"

#define LINE_WORDS_MAX 24

struct words {
    size_t count;
    struct word {
        const char *key; /* NULL for a plain word */
        const char *value;
    } items[LINE_WORDS_MAX];
};

/* Rewrites `line`, which the words then point into. False if a quote is open or words are too many.
 */
bool words_split(char *line, struct words *words);
/* The plain word at `place`; the value of `key`. "" if there is none. */
const char *words_at(const struct words *words, size_t place);
const char *words_value(const struct words *words, const char *key);
/* Decimal or 0x; 0 if there is none. */
int64_t words_number(const struct words *words, const char *key);
/* Its place among the names; or -1. */
int word_place(const char *const *names, size_t count, const char *word);

#endif
