#include "record/detached.h"

#include <dirent.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "record/proc/proc.h"

/* Somebody may be waiting for the end of the recorder's output. */
static void close_all_but(int first, int second)
{
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const int fd = atoi(entry->d_name);
        const bool is_needed = fd == first || fd == second || fd == dirfd(folder);
        if (*entry->d_name != '.' && !is_needed)
            close(fd);
    }
    if (folder)
        closedir(folder);
}

/* `killall` goes by the name, and `pkill -f` by the arguments. */
static void take_name(const char *name)
{
    struct proc_text stat;
    proc_read(&stat, "/proc/self/stat");
    char *start = (char *)strtoul(proc_stat_field(&stat, STAT_ARGUMENTS_START), NULL, 10);
    const char *end = (char *)strtoul(proc_stat_field(&stat, STAT_ARGUMENTS_END), NULL, 10);
    if (start && start < end)
        strncpy(start, name, (size_t)(end - start - 1));
    prctl(PR_SET_NAME, name);
}

bool detached_prepare(const char *name, int first, int second)
{
    close_all_but(first, second);
    take_name(name);
    return setsid() >= 0 && chdir("/") == 0;
}
