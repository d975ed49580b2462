/* What the trace lacks or lost, and how to get it. */
#ifndef WW_PRESENT_WORDING_WARNINGS_H
#define WW_PRESENT_WORDING_WARNINGS_H

#include "explain/analysis.h"

struct warning {
    char *text;
};

/* A zeroed list is empty. */
struct warnings {
    struct warning *items;
    size_t count, capacity;
};

void warnings_add(struct warnings *warnings, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Makes a new list, which the caller frees. */
void warnings_gather(const struct analysis *analysis, struct warnings *warnings);
void warnings_free(struct warnings *warnings);
/* Fails, saying what to record, if the trace holds nothing that can be analysed. */
bool warnings_check_usable(const struct trace *trace, struct error *error);

#endif
