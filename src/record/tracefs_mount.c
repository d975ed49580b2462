/* All mounts of tracefs share one set of options, which each new mount replaces. So the system's
 * own mount is used if there is one, and a new mount repeats the options of any that could not be.
 */
#include "record/tracefs_mount.h"

#include <linux/mount.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <tracefs.h>
#include <unistd.h>

#include "base/label.h"

static bool adopt(const char *folder)
{
    return eaccess(label("%s/instances", folder).text, W_OK) == 0 &&
           tracefs_set_tracing_dir(label("%s", folder).text) == 0;
}

/* Looks through a process's mounts for tracefs. Notes the options of one that it finds. */
static bool look_through(pid_t pid, struct label *options)
{
    FILE *mounts = setmntent(label("/proc/%d/mounts", pid).text, "re");
    bool adopted = false;
    for (const struct mntent *entry; !adopted && mounts && (entry = getmntent(mounts));) {
        if (strcmp(entry->mnt_type, "tracefs") != 0)
            continue;
        *options = label("%s", entry->mnt_opts);
        adopted = pid == getpid() && adopt(entry->mnt_dir);
    }
    if (mounts)
        endmntent(mounts);
    return adopted;
}

static bool repeat_options(int context, struct label options)
{
    char *rest = options.text;
    for (char *value; (value = strsep(&rest, ","));) {
        const char *key = strsep(&value, "=");
        if (value && strstr(" uid gid mode ", label(" %s ", key).text) &&
            syscall(SYS_fsconfig, context, FSCONFIG_SET_STRING, key, value, 0) != 0)
            return false;
    }
    return true;
}

/* This mount is attached nowhere, and ends with us. It needs Linux 5.2. */
static int mount_privately(struct label options)
{
    const int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    const bool made = context >= 0 && repeat_options(context, options) &&
                      syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0;
    const int mount = made ? (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0) : -1;
    if (context >= 0)
        close(context);
    return mount;
}

bool tracefs_mount_find(int *own_mount)
{
    struct label options = {0};
    if (look_through(getpid(), &options))
        return true;
    /* We may be in a mount namespace that hides the system's. */
    if (!*options.text)
        look_through(1, &options);
    *own_mount = mount_privately(options);
    return adopt(label("/proc/self/fd/%d", *own_mount).text) || adopt("/sys/kernel/debug/tracing");
}
