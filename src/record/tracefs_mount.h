/* Finds a tracefs for libtracefs to use, which would otherwise mount one and leave it mounted. */
#ifndef WW_RECORD_TRACEFS_MOUNT_H
#define WW_RECORD_TRACEFS_MOUNT_H

#include <stdbool.h>

/* If it has to make a mount, `own_mount` becomes a descriptor that keeps that alive. */
bool tracefs_mount_find(int *own_mount);

#endif
