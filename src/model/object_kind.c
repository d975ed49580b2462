#include "model/object_kind.h"

#include <string.h>

const struct object_kind_info OBJECT_KINDS[] = {
    [OBJECT_FUTEX] = {"futex", TRAIT_FUTEX | TRAIT_BRINGS_WORK, WHAT_UNKNOWN, "for "},
    [OBJECT_MUTEX] = {"mutex", TRAIT_FUTEX | TRAIT_LOCK, WHAT_UNKNOWN, "for "},
    [OBJECT_RWLOCK] = {"rwlock", TRAIT_FUTEX | TRAIT_LOCK, WHAT_UNKNOWN, "for "},
    [OBJECT_CONDITION] = {"condition", TRAIT_FUTEX | TRAIT_BRINGS_WORK, WHAT_UNKNOWN, "for "},
    [OBJECT_BARRIER] = {"barrier", TRAIT_FUTEX, WHAT_UNKNOWN, "for "},
    [OBJECT_SEMAPHORE] = {"semaphore", TRAIT_FUTEX | TRAIT_BRINGS_WORK, WHAT_UNKNOWN, "for "},
    [OBJECT_JOIN] = {"join", TRAIT_FUTEX | TRAIT_JOIN, WHAT_UNKNOWN, "to "},
    [OBJECT_PIPE] = {"pipe", TRAIT_BRINGS_WORK, WHAT_PEER, "for "},
    [OBJECT_SOCKET] = {"socket", TRAIT_BRINGS_WORK, WHAT_PEER, "for "},
    [OBJECT_FILE] = {"file", 0, WHAT_DISK, "for "},
    [OBJECT_POLL] = {"poll", TRAIT_BRINGS_WORK, WHAT_PEER, "in "},
    [OBJECT_CHILD] = {"child", TRAIT_JOIN, WHAT_UNKNOWN, "for a child process"},
    [OBJECT_SLEEP] = {"sleep", 0, WHAT_SLEEP, "in a sleep"},
    [OBJECT_PAGE_FAULT] = {"page fault", 0, WHAT_DISK, "for a page fault"},
    [OBJECT_SYSCALL] = {"syscall", TRAIT_BRINGS_WORK, WHAT_UNKNOWN, "in "},
    [OBJECT_UNINTERRUPTIBLE] = {"uninterruptible", 0, WHAT_UNKNOWN,
                                "in the kernel (uninterruptible)"},
    [OBJECT_STOPPED] = {"stopped", 0, WHAT_UNKNOWN, "while stopped"},
    [OBJECT_UNKNOWN] = {"unknown", TRAIT_BRINGS_WORK, WHAT_UNKNOWN, "in an untraced call"},
    [OBJECT_KERNEL_LOCK] = {"kernel lock", TRAIT_LOCK, WHAT_KERNEL_LOCK, "for "},
    [OBJECT_CHANNEL] = {"channel", TRAIT_FUTEX | TRAIT_BRINGS_WORK, WHAT_UNKNOWN, "for "},
    [OBJECT_FUTURE] = {"future", TRAIT_FUTEX, WHAT_UNKNOWN, "for "},
    [OBJECT_POOL] = {"pool", TRAIT_FUTEX | TRAIT_LOCK, WHAT_UNKNOWN, "for "},
    [OBJECT_SELECT] = {"select", TRAIT_FUTEX | TRAIT_BRINGS_WORK, WHAT_UNKNOWN, "in "},
    [OBJECT_WAIT_GROUP] = {"wait group", TRAIT_FUTEX | TRAIT_JOIN, WHAT_UNKNOWN, "for "},
};

enum object_kind object_kind_named(const char *name)
{
    enum object_kind kind = 0;
    while (kind < OBJECT_KIND_COUNT && strcmp(OBJECT_KINDS[kind].name, name) != 0)
        kind++;
    return kind;
}
