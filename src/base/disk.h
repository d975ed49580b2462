/* Room on a disk. A full disk would harm a program that is being recorded, so we never fill one. */
#ifndef WW_BASE_DISK_H
#define WW_BASE_DISK_H

#include <stdint.h>

/* On the disk that holds the file. UINT64_MAX if the disk does not say. */
uint64_t disk_free_bytes(int fd);
/* How much of what is free should stay free: 256 MB, or half if that is less. */
uint64_t disk_bytes_to_leave(uint64_t free_bytes);

#endif
