/* A recording's events, kept in a nameless file so that the program being recorded is not slowed
 * by their analysis. */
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
    bool consumed;       /* reading gives its space back as it goes, and so works only once */
};

bool spool_open(struct spool *spool, const char *beside, struct error *error);
/* False, with errno set, if the disk fails or is nearly full. What was added before is safe. */
bool spool_add(struct spool *spool, const struct events *events);
/* Whether a store of it should fit in `folder`; or, with NULL, beside it. */
bool spool_leaves_room(const struct spool *spool, const char *folder);
/* If the sink stops it, returns false and leaves `error` alone. */
bool spool_read(struct spool *spool, struct event_sink sink, struct error *error);
/* It may be called twice. */
void spool_close(struct spool *spool);

#endif
