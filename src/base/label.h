/* A short string returned by value, for use inside one expression: puts(label("%d", 3).text). */
#ifndef WW_BASE_LABEL_H
#define WW_BASE_LABEL_H

#include <stdint.h>

struct label {
    char text[320];
};

/* Cuts what does not fit. */
struct label label(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* "1 thread", "2 threads". */
struct label label_count(uint64_t count, const char *noun);
/* "12%"; "<1%" rather than "0%" for a part that is not nothing. */
struct label label_percent(int64_t part, int64_t whole);

#endif
