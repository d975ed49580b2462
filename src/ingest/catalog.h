/* The traces in a folder, newest first. */
#ifndef WW_INGEST_CATALOG_H
#define WW_INGEST_CATALOG_H

#include <time.h>

#include "present/tables/table.h"

struct catalog {
    VEC(struct catalog_entry {
        char *path;
        struct label program; /* for a trace that was never opened, what it is */
        nanos length;         /* 0 if unknown */
        struct timespec changed;
    })
    entries;
};

/* Fails if there is none. Free it either way. */
bool catalog_read(struct catalog *catalog, const char *folder, struct error *error);
struct table catalog_table(const struct catalog *catalog);
void catalog_free(struct catalog *catalog);

#endif
