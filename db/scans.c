#include "db/scans.h"

static bool is_at(const struct block_scan *scan, struct scan_place place)
{
    return scan->is_open && scan->place.sequence == place.sequence &&
           scan->place.end == place.end && scan->place.track == place.track;
}

struct block_scan *scans_choose(struct block_scans *scans, struct scan_place place)
{
    struct block_scan *chosen = scans->all;
    for (struct block_scan *scan = chosen; scan < scans->all + SCANS_MAX; scan++) {
        if (is_at(scan, place)) {
            scan->last_use = ++scans->uses;
            return scan;
        }
        chosen = scan->last_use < chosen->last_use ? scan : chosen;
    }
    scan_close(chosen);
    chosen->last_use = ++scans->uses;
    return chosen;
}

void scan_close(struct block_scan *scan)
{
    sqlite3_reset(scan->query);
    scan->is_open = false;
    scan->last_use = 0;
}

void scans_close(struct block_scans *scans)
{
    for (struct block_scan *scan = scans->all; scan < scans->all + SCANS_MAX; scan++)
        scan_close(scan);
}

void scans_free(struct block_scans *scans)
{
    for (struct block_scan *scan = scans->all; scan < scans->all + SCANS_MAX; scan++)
        sqlite3_finalize(scan->query);
}
