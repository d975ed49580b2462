/* The system calls that the library makes at a program's start and before an exec. The dynamic
 * loader makes the same ones, so a sandbox that lets a program start allows them. */
#ifndef WW_RECORD_PRELOAD_FILES_H
#define WW_RECORD_PRELOAD_FILES_H

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/preload/library/real.h"

/* Returns how many of its first bytes were read, or -1. */
static inline long file_read_start(const char *path, void *bytes, size_t size)
{
    const long fd = LIBC(syscall)(SYS_openat, (long)AT_FDCWD, path,
                                  (long)(O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (fd < 0)
        return -1;
    const long length = LIBC(syscall)(SYS_read, fd, bytes, size);
    LIBC(syscall)(SYS_close, fd);
    return length;
}

/* `mode` is as for access, which judges by the rights that remain after an exec. */
static inline bool file_allows(const char *path, long mode)
{
#ifdef SYS_access
    return LIBC(syscall)(SYS_access, path, mode) == 0;
#else
    return LIBC(syscall)(SYS_faccessat, (long)AT_FDCWD, path, mode) == 0;
#endif
}

#endif
