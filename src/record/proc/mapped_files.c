#include "record/proc/mapped_files.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The number of a deleted file's inode is soon used again, so paths are not trusted for long. */
#define KEPT_MAX SECOND
/* A process may have very many mappings. Reading them takes at most this part of the time. */
#define READING_SHARE 50
/* Inside the kernel, a device's minor number has this many bits. */
#define MINOR_BITS 20
#define LAYER_INODE_MASK ((UINT64_C(1) << 48) - 1)

/* Stands among the paths for an inode number that two of a thread's files have. */
#define AMBIGUOUS UINT32_MAX

/* A fault on overlayfs is reported for the file in the layer below, while the mapping shows the
 * overlay's own device. They share the inode's number, but for the high bits in which the overlay
 * may tell its layers apart. */
static void note_layered(struct mapped_files *files, int32_t tid, uint64_t inode, uint32_t path)
{
    const uint32_t known = map_get(&files->layered, (uint32_t)tid, inode & LAYER_INODE_MASK);
    map_put(&files->layered, (uint32_t)tid, inode & LAYER_INODE_MASK,
            known && known != path ? AMBIGUOUS : path);
}

/* 1 + its name; or 0. */
static uint32_t path_of(const struct mapped_files *files, const struct event *fault)
{
    const uint32_t exact = map_get(&files->paths, fault->file.device, fault->file.inode);
    return exact ? exact : map_get(&files->layered, (uint32_t)fault->tid, fault->file.inode);
}

static void read_mappings(struct mapped_files *files, struct names *names, int32_t tid)
{
    const nanos began = nanos_now();
    FILE *maps = fopen(label("/proc/%d/maps", tid).text, "re");
    char *line = NULL;
    for (size_t room = 0; maps && getline(&line, &room, maps) > 0;) {
        uint32_t major = 0;
        uint32_t minor = 0;
        uint64_t inode = 0;
        const char *path = strchr(line, '/');
        if (!path || sscanf(line, "%*s %*s %*s %" SCNx32 ":%" SCNx32 " %" SCNu64, &major, &minor,
                            &inode) != 3)
            continue;
        const uint32_t name = 1 + names_add(names, path, strcspn(path, "\n"));
        map_put(&files->paths, major << MINOR_BITS | minor, inode, name);
        const bool has_no_device = major == 0;
        if (has_no_device)
            note_layered(files, tid, inode, name);
    }
    free(line);
    if (maps)
        fclose(maps);
    files->next_reading = began + (nanos_now() - began) * READING_SHARE;
}

void mapped_files_name(struct mapped_files *files, struct names *names, struct events *events)
{
    const nanos now = nanos_now();
    if (now - files->kept_since > KEPT_MAX && now >= files->next_reading) {
        mapped_files_free(files);
        files->kept_since = now;
    }
    VEC_EACH (event, events) {
        if (event->kind != EVENT_FILE_FAULT)
            continue;
        if (!path_of(files, event) && now >= files->next_reading)
            read_mappings(files, names, event->tid);
        const uint32_t path = path_of(files, event);
        event->file.path = path && path != AMBIGUOUS ? path - 1 : 0;
    }
}

void mapped_files_free(struct mapped_files *files)
{
    map_free(&files->paths);
    map_free(&files->layered);
}
