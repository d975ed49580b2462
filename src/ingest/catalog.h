/* The traces in a folder, newest first. */
#ifndef WW_INGEST_CATALOG_H
#define WW_INGEST_CATALOG_H

#include <time.h>

#include "present/tables/table.h"

struct catalog {
    VEC(struct catalog_entry {
        char *path;
        struct label command; /* for a trace that was never opened, what it is */
        struct label finding;
        bool lacks_finding;
        nanos length;         /* 0 if unknown */
        struct timespec made; /* when it was recorded if that is known, or else last changed */
    })
    entries;
};

/* Fails if there is none. Free it either way. */
bool catalog_read(struct catalog *catalog, const char *folder, struct error *error);
/* This may take long, and can be cancelled. False if the entry has its finding, or can have none.
 */
bool catalog_add_finding(struct catalog *catalog, size_t number);
/* After the trace has been opened, when more may be known of it. */
void catalog_refresh(struct catalog *catalog, size_t number);
/* Its last column is the finding. */
struct table catalog_table(const struct catalog *catalog);
void catalog_free(struct catalog *catalog);

#endif
