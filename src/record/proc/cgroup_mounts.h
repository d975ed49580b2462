/* Finds a cgroup's folder. The path that /proc gives for a cgroup is relative to our cgroup
 * namespace, and a mount may show only part of a hierarchy. From a container, another process's
 * cgroup may be "/../app", while the top of our own mount is the container's cgroup. */
#ifndef WW_RECORD_CGROUP_MOUNTS_H
#define WW_RECORD_CGROUP_MOUNTS_H

#include <stdbool.h>

#include "model/names.h"

struct cgroup {
    name_id path;        /* 0 if unknown */
    name_id controllers; /* of its hierarchy, in version 1; 0 for version 2 */
    name_id folder;      /* 0 unless it has been located */
    name_id top;         /* the path of the highest cgroup that can be reached from that folder */
};

/* A zeroed one is empty. */
struct cgroup_mounts {
    VEC(struct cgroup_mount) all;
};

/* Adds those of a mountinfo file. `root` is the folder in which its mount points lie, or "". */
void cgroup_mounts_read(struct cgroup_mounts *mounts, struct names *names, const char *mountinfo,
                        const char *root);
/* Fills in `folder` and `top`, unless no mount holds the cgroup. */
bool cgroup_mounts_locate(const struct cgroup_mounts *mounts, struct names *names,
                          struct cgroup *cgroup);
void cgroup_mounts_free(struct cgroup_mounts *mounts);

/* What follows `ancestor` in `path`: "" or "/b/c". NULL unless it is that cgroup or one above it.
 */
const char *cgroup_path_below(const char *path, const char *ancestor);
/* Takes the first line off the text of /proc/PID/cgroup. False if none is left. */
bool cgroup_next_line(char **listing, const char **controllers, const char **path);
/* Whether a list such as "cpu,cpuacct" has that item. */
bool cgroup_list_has(const char *list, const char *item);

#endif
