/* A recording's events, kept in a nameless file so that the program being recorded is not slowed
 * by their analysis. Reading gives the space back, which makes room for the store on a full disk.
 */
#ifndef WW_INGEST_SPOOL_H
#define WW_INGEST_SPOOL_H

#include <sys/types.h>

#include "base/error.h"
#include "ingest/packing.h"

struct spool {
    int fd;
    off_t size;
    struct buffer round; /* packed; each follows its size in the file */
    uint64_t floor;      /* the free space that is left for others */
};

bool spool_open(struct spool *spool, const char *beside, struct error *error);
/* False if the disk is full or nearly so. What was added before is safe. */
bool spool_add(struct spool *spool, const struct events *events);
/* Once only. If the sink stops it, returns false and leaves `error` alone. */
bool spool_read(struct spool *spool, struct event_sink sink, struct error *error);
void spool_close(struct spool *spool);

#endif
