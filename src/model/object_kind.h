/* The kinds of things that threads wait for. Adding one is a name here and a row in the table. */
#ifndef WW_MODEL_OBJECT_KIND_H
#define WW_MODEL_OBJECT_KIND_H

#include <stdbool.h>

#include "model/reason.h"

enum __attribute__((packed)) object_kind {
    OBJECT_FUTEX,
    OBJECT_MUTEX,
    OBJECT_RWLOCK,
    OBJECT_CONDITION,
    OBJECT_BARRIER,
    OBJECT_SEMAPHORE,
    OBJECT_JOIN,
    OBJECT_PIPE,
    OBJECT_SOCKET,
    OBJECT_FILE,
    OBJECT_POLL,
    OBJECT_CHILD,
    OBJECT_SLEEP,
    OBJECT_PAGE_FAULT,
    OBJECT_SYSCALL,
    OBJECT_UNINTERRUPTIBLE,
    OBJECT_STOPPED,
    OBJECT_UNKNOWN,
    OBJECT_KERNEL_LOCK,
    OBJECT_CHANNEL,
    OBJECT_FUTURE,
    OBJECT_POOL,
    OBJECT_SELECT,
    OBJECT_WAIT_GROUP,
    OBJECT_KIND_COUNT,
};

/* What the C library's own functions wait for. */
static inline bool object_kind_is_pthread(enum object_kind kind)
{
    return kind >= OBJECT_MUTEX && kind <= OBJECT_JOIN;
}

enum object_trait {
    TRAIT_FUTEX = 1 << 0, /* it is waited for through a futex */
    TRAIT_LOCK = 1 << 1,  /* whoever ends the wait held it */
    /* A wait for a thread or a process to finish, which says nothing about why that took long. */
    TRAIT_JOIN = 1 << 2,
    TRAIT_BRINGS_WORK = 1 << 3, /* a thread with nothing to do may wait on one */
};

struct object_kind_info {
    const char *name; /* in the store, in JSON and in the events format */
    unsigned traits;
    enum cause_what what; /* what holds up a wait that no known thread ended */
    /* Follows "waits". If it ends in a space, the object's name comes after it. */
    const char *phrase;
};

extern const struct object_kind_info OBJECT_KINDS[OBJECT_KIND_COUNT];

/* OBJECT_KIND_COUNT if there is none of that name. */
enum object_kind object_kind_named(const char *name);

static inline bool object_kind_has(enum object_kind kind, enum object_trait trait)
{
    return OBJECT_KINDS[kind].traits & trait;
}

#endif
