#include "ingest/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"

static struct buffer name;
static int fd = -1;

void draft_discard(void)
{
    if (fd >= 0) {
        unlink(name.items);
        close(fd);
    }
    fd = -1;
    VEC_FREE(&name);
}

const char *draft_begin(const char *target, struct error *error)
{
    static bool registered;
    if (!registered)
        registered = atexit(draft_discard) == 0;
    draft_discard();
    buffer_printf(&name, "%s.part-XXXXXX", target);
    fd = mkostemp(name.items, O_CLOEXEC);
    if (fd >= 0)
        return name.items;
    error_format(error, "cannot write %s: %s; choose another place", target, strerror(errno));
    return NULL;
}

bool draft_publish(const char *target, struct error *error)
{
    if (fsync(fd) != 0 || rename(name.items, target) != 0)
        return FAIL(error, "cannot write %s: %s", target, strerror(errno));
    close(fd);
    fd = -1;
    return true;
}
