/* What the kernel's frames of a stack say. They tell more than another runtime's do: whether the
 * code ran in an interrupt, in which system call, and for which of the kernel's locks it waits. */
#ifndef WW_MODEL_RUNTIMES_KERNEL_H
#define WW_MODEL_RUNTIMES_KERNEL_H

#include "model/context.h"
#include "model/reason.h"
#include "model/slice.h"
#include "model/stacks.h"

enum __attribute__((packed)) kernel_lock {
    KERNEL_LOCK_NONE,
    KERNEL_LOCK_OTHER, /* known only by the function that takes it */
    KERNEL_LOCK_SPIN,
    KERNEL_LOCK_MMAP,
    KERNEL_LOCK_INODE,
    KERNEL_LOCK_DIRECTORY,
    KERNEL_LOCK_POSITION,
    KERNEL_LOCK_PIPE,
    KERNEL_LOCK_JOURNAL,
    KERNEL_LOCK_XFS_BUFFER,
    KERNEL_LOCK_BTRFS_TREE,
    KERNEL_LOCK_COUNT,
};

static inline bool kernel_lock_is_identified(enum kernel_lock lock)
{
    return lock != KERNEL_LOCK_NONE && lock != KERNEL_LOCK_OTHER;
}

/* What there is one such lock for. */
enum __attribute__((packed)) lock_scope {
    SCOPE_UNKNOWN,
    SCOPE_PROCESS,
    SCOPE_FILE, /* the one that the system call's descriptor leads to */
};

struct kernel_lock_info {
    const char *name; /* NULL if it has none */
    enum lock_scope scope;
    const char *advice; /* "" for none */
};

struct kernel_traits {
    enum context context;    /* CONTEXT_UNKNOWN if the stack has no frames of the kernel */
    enum wake_source source; /* in an interrupt: whose, or WAKE_UNKNOWN */
    bool page_fault;
    bool on_socket;
    enum reason_kind reason;
    enum kernel_lock lock;
    name_id function;    /* the innermost that says what the thread is at, or wants the lock */
    const char *subject; /* of the reason, where the frames give one; or NULL */
    const char *call;    /* the system call's name, which lives as long as `names`; or NULL */
};

extern const struct kernel_lock_info KERNEL_LOCKS[KERNEL_LOCK_COUNT];

struct kernel_traits kernel_traits(const struct stacks *stacks, const struct names *names,
                                   stack_id id);
/* Whether the function only carries out a sleep or takes a lock, and so does not say what for. */
bool kernel_is_wait_primitive(const char *function);

#endif
