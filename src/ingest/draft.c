#include "ingest/draft.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/disk.h"

#define EMPTY_SECONDS 60
#define COPY_STEP_BYTES (1 << 30)

static struct buffer name;
static int fd = -1;
static pid_t writer;
static bool unwritable;

void draft_discard(void)
{
    if (fd >= 0 && writer == getpid()) {
        unlink(name.items);
        close(fd);
    }
    fd = -1;
    VEC_FREE(&name);
}

/* A draft's writer holds this. SQLite locks other bytes. */
static bool lock(int file)
{
    return fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK, .l_len = 1}) == 0;
}

/* What a killed writer left. An empty one may be new, and not locked yet. */
static void remove_abandoned(const char *target)
{
    const char *base = basename(target);
    char *path = mem_check(strndup(target, (size_t)(base - target)));
    DIR *folder = opendir(*path ? path : ".");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (strncmp(entry->d_name, base, strlen(base)) != 0 ||
            fnmatch(".part-??????", entry->d_name + strlen(base), 0) != 0)
            continue;
        struct stat status;
        const int file =
            openat(dirfd(folder), entry->d_name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (file >= 0 && fstat(file, &status) == 0 && status.st_uid == geteuid() &&
            (status.st_size || time(NULL) - status.st_mtime > EMPTY_SECONDS) && lock(file))
            unlinkat(dirfd(folder), entry->d_name, 0);
        if (file >= 0)
            close(file);
    }
    if (folder)
        closedir(folder);
    free(path);
}

const char *draft_begin(const char *target, struct error *error)
{
    static bool registered;
    if (!registered)
        registered = atexit(draft_discard) == 0;
    draft_discard();
    unwritable = false;
    remove_abandoned(target);
    buffer_printf(&name, "%s.part-XXXXXX", target);
    writer = getpid();
    fd = mkostemp(name.items, O_CLOEXEC);
    if (fd >= 0) {
        lock(fd);
        return name.items;
    }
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
        !take_name(target, terms->replace)) {
        unwritable = true;
        return FAIL(error, "cannot write %s: %s", target, strerror(errno));
    }
    close(fd);
    fd = -1;
    return true;
}

uint64_t draft_room(void)
{
    const uint64_t room = disk_free_bytes(fd);
    return room - disk_bytes_to_leave(room);
}

void draft_mark_unwritable(void)
{
    unwritable = true;
}

bool draft_is_unwritable(void)
{
    return unwritable;
}

bool draft_move(const char *from, const char *target, const struct draft_terms *terms,
                struct error *error)
{
    const int source = open(from, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    ssize_t sent = source >= 0 && draft_begin(target, error) ? 1 : -1;
    while (sent > 0)
        sent = sendfile(fd, source, NULL, COPY_STEP_BYTES);
    const bool done = sent == 0 ? draft_publish(target, terms, error)
                                : FAIL(error, "cannot write %s: %s", target, strerror(errno));
    draft_discard();
    if (source >= 0)
        close(source);
    if (done)
        unlink(from);
    return done;
}
