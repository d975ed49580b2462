/* The options that choose running processes, such as --port 80. */
#ifndef WW_RECORD_SELECTORS_H
#define WW_RECORD_SELECTORS_H

#include <stddef.h>
#include <stdint.h>

enum selector_kind {
    SELECT_PID,
    SELECT_NAME,
    SELECT_PORT,
    SELECT_UNIT,
    SELECT_CGROUP,
    SELECT_CONTAINER,
    SELECTOR_KIND_COUNT,
};

struct selector {
    enum selector_kind kind;
    const char *text; /* as it was given */
    int32_t number;   /* of a pid or a port */
};

/* A process is chosen if any of them chooses it or one of its ancestors. */
struct selectors {
    struct selector items[64];
    size_t count;
};

#endif
