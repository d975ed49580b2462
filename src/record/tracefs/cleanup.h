/* Sees to it that no instance outlives its recorder. The kernel does not remove one when its maker
 * dies, and its tracepoints would go on slowing every process of the machine. */
#ifndef WW_RECORD_CLEANUP_H
#define WW_RECORD_CLEANUP_H

#include "base/label.h"

/* A name that says which process owns the instance. `suffix` tells it from that process's others.
 */
struct label cleanup_instance_name(const char *suffix);
/* Removes the instances whose owners are dead. */
void cleanup_remove_abandoned(void);
/* Starts a process that removes our instances as soon as we die. Call it before making any. `mount`
 * is from tracefs_mount_open. Returns a descriptor for cleanup_cancel, or -1 with errno set. */
int cleanup_arrange(int mount);
/* Call it once our instances are removed. That process then ends. */
void cleanup_cancel(int arrangement);

#endif
