/* Cgroups of version 1 or 2: where a process is, what limits its CPU time and its memory, and how
 * long it has been throttled. */
#ifndef WW_RECORD_CGROUPS_H
#define WW_RECORD_CGROUPS_H

#include "model/event.h"
#include "record/proc/cgroup_mounts.h"

/* Set `names`, and zero the rest. */
struct cgroups {
    struct names *names;
    struct cgroup_mounts mounts; /* our own, once they have been needed */
    bool has_read_mounts;
    bool has_met_hidden;                  /* a cgroup outside our namespace could not be located */
    VEC(struct followed_cgroup) followed; /* those with a quota */
    size_t next;                          /* to be read */
};

/* `listing` is the text of /proc/PID/cgroup, and is overwritten. */
struct cgroup cgroups_parse(struct cgroups *cgroups, char *listing, const char *controller);
/* The path of its cgroup under the CPU controller; 0 if unknown. */
name_id cgroups_path_of_process(struct cgroups *cgroups, int32_t pid);
/* That cgroup, located if it can be. The functions below read nothing of one that is not. */
struct cgroup cgroups_of_process(struct cgroups *cgroups, int32_t pid);
/* It changes when the process moves, under any controller. */
uint64_t cgroups_hash_of_process(int32_t pid);
/* The tightest at or above a cgroup of the memory controller; blank if there is none. */
struct memory_limit cgroups_memory_limit(struct cgroups *cgroups, struct cgroup cgroup);
struct memory_limit cgroups_memory_limit_of_process(struct cgroups *cgroups, int32_t pid);
/* From now on, reports on it and on those above it, as far as they have quotas. Returns the
 * tightest in whole CPUs, or UINT32_MAX. */
uint32_t cgroups_follow(struct cgroups *cgroups, struct cgroup cgroup, struct events *out);
/* How long quotas have held back the cgroup and those above it, in all. */
nanos cgroups_throttled(struct cgroups *cgroups, struct cgroup cgroup);
/* Adds an EVENT_THROTTLED for each that has been throttled since it was last read. */
void cgroups_report(struct cgroups *cgroups, struct events *out);
void cgroups_free(struct cgroups *cgroups);

#endif
