#include "base/disk.h"

#include <stdbool.h>
#include <sys/statvfs.h>

#include "base/mem.h"

#define BYTES_TO_LEAVE_MAX ((uint64_t)256 << 20)

uint64_t disk_free_bytes(int fd)
{
    struct statvfs disk;
    const bool is_known = fstatvfs(fd, &disk) == 0 && disk.f_blocks;
    return is_known ? (uint64_t)disk.f_bavail * disk.f_frsize : UINT64_MAX;
}

uint64_t disk_bytes_to_leave(uint64_t free_bytes)
{
    return MIN(free_bytes / 2, BYTES_TO_LEAVE_MAX);
}
