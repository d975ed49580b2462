#include "ingest/unsaved.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/invariant.h"

static char *path_for(const char *store)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s" UNSAVED_SUFFIX, store);
    return buffer_take(&path);
}

/* This kind of lock does not pass to a forked copy, which might outlive us. It also ends when we
 * close any descriptor of the file, so the holder must not open the file a second time. */
static bool lock(int fd, bool wait)
{
    return fcntl(fd, wait ? F_SETLKW : F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0;
}

static enum unsaved_state state_of(int fd)
{
    struct stat status;
    if (!lock(fd, false) || fstat(fd, &status) != 0)
        return UNSAVED_IN_USE;
    /* Its last holder may have saved and removed it since we opened it. */
    return status.st_size && status.st_nlink ? UNSAVED_ABANDONED : UNSAVED_NONE;
}

/* A recovered store goes to its journal's owner. In a shared folder, anybody could leave a journal
 * and so have root look up names for them in the kernel, or in files that only root may read. */
static bool is_our_user(uid_t owner)
{
    const char *invoker = geteuid() == 0 ? getenv("SUDO_UID") : NULL;
    return owner == geteuid() || (invoker && owner == strtoul(invoker, NULL, 10));
}

struct unsaved unsaved_name(const char *store)
{
    return (struct unsaved){UNSAVED_NONE, path_for(store), .fd = -1};
}

struct unsaved unsaved_find(const char *store)
{
    struct unsaved unsaved = unsaved_name(store);
    struct stat status;
    if (lstat(unsaved.path, &status) != 0)
        return unsaved;
    if (!S_ISREG(status.st_mode) || !is_our_user(status.st_uid)) {
        unsaved.state = UNSAVED_FOREIGN;
        return unsaved;
    }
    const int fd = open(unsaved.path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    unsaved.state = fd >= 0 ? state_of(fd) : UNSAVED_IN_USE;
    if (unsaved.state != UNSAVED_IN_USE)
        unsaved.fd = fd;
    else if (fd >= 0)
        close(fd);
    return unsaved;
}

bool unsaved_create(struct unsaved *unsaved, const struct draft_terms *terms, struct error *error)
{
    if (unsaved->fd >= 0)
        unsaved_remove(unsaved);
    unsaved->fd = open(unsaved->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (unsaved->fd < 0 && errno == EEXIST)
        unsaved->state = UNSAVED_IN_USE;
    if (unsaved->fd < 0)
        return FAIL(error, "cannot write %s: %s; choose another place with -o", unsaved->path,
                    strerror(errno));
    unsaved->state = UNSAVED_CREATED;
    /* A disk that knows no locks or no owners is no reason to refuse a recording. */
    lock(unsaved->fd, true);
    (void)!fchown(unsaved->fd, terms->owner, terms->group);
    return true;
}

void unsaved_remove(struct unsaved *unsaved)
{
    INVARIANT(unsaved->fd >= 0);
    unlink(unsaved->path);
    close(unsaved->fd);
    unsaved->fd = -1;
    unsaved->state = UNSAVED_NONE;
}

void unsaved_close(struct unsaved *unsaved)
{
    if (unsaved->fd >= 0)
        close(unsaved->fd);
    free(unsaved->path);
    *unsaved = (struct unsaved){.fd = -1};
}

bool unsaved_exists(const char *store)
{
    struct stat status;
    char *path = path_for(store);
    const bool exists = lstat(path, &status) == 0;
    free(path);
    return exists;
}

char *unsaved_store_of(const char *path)
{
    const size_t length = strlen(path);
    const size_t suffix = strlen(UNSAVED_SUFFIX);
    const bool has_suffix = length > suffix && strcmp(path + length - suffix, UNSAVED_SUFFIX) == 0;
    return has_suffix ? mem_check(strndup(path, length - suffix)) : NULL;
}
