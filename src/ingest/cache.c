#include "ingest/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/map.h"
#include "base/nanos.h"

#define CACHE_MAX_BYTES (INT64_C(2) << 30)
#define CACHE_MAX_FILES 64
/* A draft untouched for this many seconds belongs to an import that was killed. */
#define DRAFT_MAX_AGE 3600

struct entry {
    char name[32];
    nanos used;
    int64_t size;
};

static nanos nanos_of(struct timespec time)
{
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* Under sudo, HOME may still be the user's; root must not leave its files there. */
static bool make_own_folder(const char *path)
{
    struct stat status;
    mkdir(path, 0700);
    return stat(path, &status) == 0 && status.st_uid == geteuid() && access(path, W_OK) == 0;
}

static bool find_folder(struct buffer *folder)
{
    const char *base = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    struct stat status;
    if (base && base[0] == '/')
        buffer_printf(folder, "%s", base);
    else if (home && stat(home, &status) == 0 && status.st_uid == geteuid())
        buffer_printf(folder, "%s/.cache", home);
    else
        return false;
    mkdir(folder->items, 0700);
    buffer_printf(folder, "/whywait");
    return make_own_folder(folder->items);
}

char *cache_entry_for(const char *trace_path)
{
    struct stat trace;
    struct stat program;
    struct buffer entry = {0};
    if (strcmp(trace_path, "-") == 0 || stat(trace_path, &trace) != 0 || !S_ISREG(trace.st_mode) ||
        trace.st_size == 0 || stat("/proc/self/exe", &program) != 0 || !find_folder(&entry)) {
        VEC_FREE(&entry);
        return NULL;
    }
    /* Another build of whywait may read the same bytes differently. */
    const int64_t identity[] = {(int64_t)trace.st_dev,    (int64_t)trace.st_ino,   trace.st_size,
                                nanos_of(trace.st_mtim),  nanos_of(trace.st_ctim), program.st_size,
                                nanos_of(program.st_mtim)};
    buffer_printf(&entry, "/%016" PRIx64 ".ww", map_hash(identity, sizeof identity));
    return buffer_take(&entry);
}

static int newest_first(const void *left, const void *right)
{
    return COMPARE(((const struct entry *)right)->used, ((const struct entry *)left)->used);
}

static void evict(DIR *folder)
{
    VEC(struct entry) entries = {0};
    for (const struct dirent *file; (file = readdir(folder));) {
        struct stat status;
        if (fstatat(dirfd(folder), file->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (fnmatch("????????????????.ww", file->d_name, 0) == 0) {
            VEC_PUSH(&entries,
                     (struct entry){.used = nanos_of(status.st_mtim), .size = status.st_size});
            memccpy(VEC_LAST(&entries)->name, file->d_name, '\0', sizeof entries.items->name - 1);
        } else if (fnmatch("*.ww.part-*", file->d_name, 0) == 0 &&
                   time(NULL) - status.st_mtime > DRAFT_MAX_AGE) {
            unlinkat(dirfd(folder), file->d_name, 0);
        }
    }
    VEC_SORT(&entries, newest_first);
    int64_t size = 0;
    for (size_t i = 0; i < entries.count; i++) {
        size += entries.items[i].size;
        if (i > 0 && (i >= CACHE_MAX_FILES || size > CACHE_MAX_BYTES))
            unlinkat(dirfd(folder), entries.items[i].name, 0);
    }
    VEC_FREE(&entries);
}

void cache_touch(const char *entry)
{
    utimensat(AT_FDCWD, entry, NULL, 0);
    char *path = mem_check(strndup(entry, (size_t)(basename(entry) - entry)));
    DIR *folder = opendir(path);
    free(path);
    if (folder) {
        evict(folder);
        closedir(folder);
    }
}
