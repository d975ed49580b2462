#include "ingest/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"

static struct buffer name;
static int fd = -1;
static pid_t writer;

void draft_discard(void)
{
    if (fd >= 0 && writer == getpid()) {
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
    writer = getpid();
    fd = mkostemp(name.items, O_CLOEXEC);
    if (fd >= 0)
        return name.items;
    error_format(error, "cannot write %s: %s; choose another place", target, strerror(errno));
    return NULL;
}

static bool take_name(const char *target, bool replace)
{
    /* NFS and some others cannot refuse to replace. There the caller's own look must do. */
    return renameat2(AT_FDCWD, name.items, AT_FDCWD, target, replace ? 0 : RENAME_NOREPLACE) == 0 ||
           (errno == EINVAL && rename(name.items, target) == 0);
}

bool draft_publish(const char *target, const struct draft_terms *terms, struct error *error)
{
    /* A disk that knows no owners is no reason to lose a recording. */
    if ((fchown(fd, terms->owner, terms->group) != 0 && errno == EIO) || fsync(fd) != 0 ||
        !take_name(target, terms->replace))
        return FAIL(error, "cannot write %s: %s", target, strerror(errno));
    close(fd);
    fd = -1;
    return true;
}
