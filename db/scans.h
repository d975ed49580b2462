/* The queries that read a track's blocks forwards. A few stay open while a store is written, since
 * the analysis then reads whole tracks, and one more step costs less than a new search. */
#ifndef WW_DB_SCANS_H
#define WW_DB_SCANS_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/nanos.h"

/* Two for each thread of the analysis. */
#define SCANS_MAX 16

/* A block, by its `track` column and its order there. */
struct scan_place {
    int64_t track;
    nanos end;
    int64_t sequence;
};

struct block_scan {
    sqlite3_stmt *query; /* NULL until it is first needed */
    bool is_open;        /* at `place` */
    struct scan_place place;
    uint64_t last_use;
};

/* A zeroed one is empty. */
struct block_scans {
    struct block_scan all[SCANS_MAX];
    uint64_t uses;
};

/* The scan that is open at `place`; or else the one that has been unused for longest, closed. */
struct block_scan *scans_choose(struct block_scans *scans, struct scan_place place);
void scan_close(struct block_scan *scan);
/* SQLite drops no table while a query is open. */
void scans_close(struct block_scans *scans);
void scans_free(struct block_scans *scans);

#endif
