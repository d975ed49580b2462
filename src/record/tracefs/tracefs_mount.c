/* All mounts of tracefs share one set of options, which each new mount replaces. So the system's
 * own mount is used if there is one, and a new mount repeats the options of any that could not be.
 */
#include "record/tracefs/tracefs_mount.h"

#include <fcntl.h>
#include <mntent.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <tracefs.h>
#include <unistd.h>

#include "base/label.h"

struct search {
    struct label options; /* of the last tracefs that was seen, as far as all mounts share them */
    int found;
};

static int open_if_usable(const char *folder)
{
    if (eaccess(label("%s/instances", folder).text, W_OK) != 0)
        return -1;
    return open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static struct label shared_options(char *all)
{
    struct label shared = {0};
    for (const char *option; (option = strsep(&all, ","));) {
        const struct label key = label(" %.*s ", (int)strcspn(option, "="), option);
        if (strstr(" uid gid mode ", key.text))
            shared = label("%s%s,", shared.text, option);
    }
    return shared;
}

static void look_through_mounts(struct search *search, pid_t pid)
{
    FILE *mounts = setmntent(label("/proc/%d/mounts", pid).text, "re");
    for (const struct mntent *entry; search->found < 0 && mounts && (entry = getmntent(mounts));) {
        if (strcmp(entry->mnt_type, "tracefs") != 0)
            continue;
        search->options = shared_options(entry->mnt_opts);
        if (pid == getpid())
            search->found = open_if_usable(entry->mnt_dir);
    }
    if (mounts)
        endmntent(mounts);
}

/* Runs as a thread, whose own mount namespace ends with it. Only the descriptor then keeps the
 * mount alive. /proc serves as the place because it is sure to be a mount, which can be made
 * private. fsmount would need no place, but it needs Linux 5.2. */
static void *mount_privately(void *argument)
{
    struct search *search = argument;
    if (unshare(CLONE_NEWNS) == 0 && mount(NULL, "/proc", NULL, MS_PRIVATE, NULL) == 0 &&
        mount("tracefs", "/proc", "tracefs", 0, search->options.text) == 0)
        search->found = open_if_usable("/proc");
    return NULL;
}

static int find_or_mount(void)
{
    struct search search = {.found = -1};
    look_through_mounts(&search, getpid());
    if (search.found >= 0)
        return search.found;
    /* We may be in a mount namespace that hides the system's. */
    if (!*search.options.text)
        look_through_mounts(&search, 1);
    pthread_t thread;
    if (pthread_create(&thread, NULL, mount_privately, &search) == 0)
        pthread_join(thread, NULL);
    return search.found >= 0 ? search.found : open_if_usable("/sys/kernel/debug/tracing");
}

/* Left to itself, libtracefs would mount tracefs for the whole system and leave it mounted. */
int tracefs_mount_open(void)
{
    const int mount = find_or_mount();
    if (mount >= 0 && tracefs_set_tracing_dir(label("/proc/self/fd/%d", mount).text) != 0) {
        close(mount);
        return -1;
    }
    return mount;
}
