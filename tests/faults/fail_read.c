/* Preloaded, it fails every read of the file FAULT_FILE from the byte FAULT_BYTE on, as a bad disk
 * does. With FAULT_MEMORY set, arrays cannot grow past that many bytes in a forked child. */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static pid_t first_pid;

__attribute__((constructor)) static void note_pid(void)
{
    first_pid = getpid();
}

static bool fails(int fd, off64_t offset)
{
    const char *path = getenv("FAULT_FILE");
    const char *byte = getenv("FAULT_BYTE");
    struct stat wanted;
    struct stat found;
    if (!path || !byte || stat(path, &wanted) != 0 || fstat(fd, &found) != 0 ||
        wanted.st_ino != found.st_ino || offset < atol(byte))
        return false;
    errno = EIO;
    return true;
}

ssize_t read(int fd, void *bytes, size_t size)
{
    return fails(fd, lseek(fd, 0, SEEK_CUR)) ? -1 : REAL(read)(fd, bytes, size);
}

ssize_t pread(int fd, void *bytes, size_t size, off_t offset)
{
    return fails(fd, offset) ? -1 : REAL(pread)(fd, bytes, size, offset);
}

void *reallocarray(void *items, size_t count, size_t size)
{
    const char *limit = getenv("FAULT_MEMORY");
    if (!limit || getpid() == first_pid || count * size <= (size_t)atol(limit))
        return REAL(reallocarray)(items, count, size);
    errno = ENOMEM;
    return NULL;
}
