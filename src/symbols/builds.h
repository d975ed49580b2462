/* Finds the files that can name the addresses of a recording, by their build ids. */
#ifndef WW_SYMBOLS_BUILDS_H
#define WW_SYMBOLS_BUILDS_H

#include "symbols/module.h"

struct build {
    const char *id, *path; /* borrowed; the path is where it was recorded */
    struct module *module; /* the best file so far; or NULL */
    size_t unnamed, named; /* addresses, which the caller counts */
};

/* A zeroed list is empty. */
struct builds {
    struct build *items;
    size_t count, capacity;
};

/* Looks at a file, or at all the files under a folder. A file that is none of the builds is an
 * error, since its names would be wrong. */
bool builds_search(struct builds *builds, const char *place, struct error *error);
/* Looks where each was recorded, among the system's debug files, and at DEBUGINFOD_URLS. */
void builds_search_system(struct builds *builds);
void builds_free(struct builds *builds);

#endif
