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
        if (path && sscanf(line, "%*s %*s %*s %" SCNx32 ":%" SCNx32 " %" SCNu64, &major, &minor,
                           &inode) == 3)
            map_put(&files->paths, major << MINOR_BITS | minor, inode,
                    1 + names_add(names, path, strcspn(path, "\n")));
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
        map_free(&files->paths);
        files->kept_since = now;
    }
    VEC_EACH (event, events) {
        if (event->kind != EVENT_FILE_FAULT)
            continue;
        if (!map_get(&files->paths, event->file.device, event->file.inode) &&
            now >= files->next_reading)
            read_mappings(files, names, event->tid);
        event->file.path =
            MAX(map_get(&files->paths, event->file.device, event->file.inode), 1) - 1;
    }
}

void mapped_files_free(struct mapped_files *files)
{
    map_free(&files->paths);
}
