/* Preloaded, it makes the FAULT_AT-th write to a file fail, and all after it, as a full disk does.
 * With FAULT_KILLS set it kills the process there instead. */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

static bool fails(void)
{
    static atomic_long count;
    const char *at = getenv("FAULT_AT");
    if (!at || ++count < atol(at))
        return false;
    if (getenv("FAULT_KILLS"))
        raise(SIGKILL);
    errno = ENOSPC;
    return true;
}

#define UNLESS_FAULT(name, ...)                                                                    \
    (fails() ? -1 : ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))(__VA_ARGS__))

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
    return UNLESS_FAULT(pwrite64, fd, bytes, size, offset);
}

ssize_t pwritev(int fd, const struct iovec *parts, int count, off_t offset)
{
    return UNLESS_FAULT(pwritev, fd, parts, count, offset);
}

int fsync(int fd)
{
    return UNLESS_FAULT(fsync, fd);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    return UNLESS_FAULT(renameat2, from_folder, from, to_folder, to, flags);
}
