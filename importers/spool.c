#include "importers/spool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

bool spool_append(struct spool *spool, const void *bytes, size_t size, struct error *error)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    if (spool->fd < 0)
        spool->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (spool->fd < 0 || write(spool->fd, bytes, size) != (ssize_t)size)
        return FAIL(error, "cannot unpack it into %s; set TMPDIR to a folder with room", folder);
    spool->size += size;
    return true;
}
