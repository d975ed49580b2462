/* A file without a name in $TMPDIR, for unpacked input that must be read again. */
#ifndef WW_IMPORTERS_SPOOL_H
#define WW_IMPORTERS_SPOOL_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Begin with NO_SPOOL. The first write makes the file, and whoever wrote closes `fd`. */
struct spool {
    int fd;
    uint64_t size;
};

#define NO_SPOOL ((struct spool){.fd = -1})

bool spool_append(struct spool *spool, const void *bytes, size_t size, struct error *error);

#endif
