/* Finds tracefs, and leaves no new mount behind. */
#ifndef WW_RECORD_TRACEFS_MOUNT_H
#define WW_RECORD_TRACEFS_MOUNT_H

/* A descriptor of the top folder of a tracefs in which we may make instances, or -1. libtracefs
 * goes through it from then on, so it must stay open while that library is used. */
int tracefs_mount_open(void);

#endif
