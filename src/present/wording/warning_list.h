#ifndef WW_PRESENT_WORDING_WARNING_LIST_H
#define WW_PRESENT_WORDING_WARNING_LIST_H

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
void warnings_free(struct warnings *warnings);

#endif
