/* What waits were for. Evidence gathers as events pass; kinds and names are settled at the end. */
#ifndef WW_TRACK_WAITS_OBJECTS_H
#define WW_TRACK_WAITS_OBJECTS_H

#include "base/invariant.h"
#include "model/runtimes/kernel.h"
#include "track/threads/tasks.h"

enum object_mark {
    MARK_NOT_MUTEX = 1 << 0,   /* a wait expected something other than 2 */
    MARK_NOT_JOIN = 1 << 1,    /* a wait expected what cannot be a tid */
    MARK_UNKNOWN_TID = 1 << 2, /* a wait expected what might be a tid, but is none that we know */
    MARK_PAIRED = 1 << 3,      /* waited on as glibc's two-word conditions and rwlocks are */
    MARK_MANY_WAITERS = 1 << 4,
    MARK_MANY_JOINED = 1 << 5,
    MARK_DESCRIPTOR = 1 << 6,
    MARK_FILE = 1 << 7,
    MARK_SOCKET = 1 << 8,
    MARK_PIPE = 1 << 9,
    MARK_CHOSEN = 1 << 10,       /* the program gave the label */
    MARK_OFFSET_LABEL = 1 << 11, /* the label is a place inside a larger variable */
    MARK_MANY_FILES = 1 << 12,   /* a kernel lock's address has served more than one */
    MARK_RUNTIME_LOCK = 1 << 13, /* it is part of a runtime's lock, even if it is a condition */
    MARK_MANY_KINDS = 1 << 14,   /* an interpreter's frames disagree on what it is */
    MARK_STATED = 1 << 15,       /* a source put it straight into the trace */
};

struct object_usage {
    uint16_t marks;
    call_id calls[3];
    int32_t descriptor;
    enum kernel_lock kernel_lock;
    enum object_kind managed_kind; /* by an interpreter's frames; OBJECT_FUTEX if they do not say */
    name_id lock_taker;
    name_id label;    /* its symbol, or what its descriptor leads to */
    thread_id waiter; /* the first */
    thread_id joined;
    thread_id last_waker;
    int32_t wakes_by_waiters; /* less the wakes by others */
    nanos last_wake;
    stack_id held_in;      /* the deepest frame common to all the stacks of its holders */
    struct task *awaiting; /* tasks whose timed-out waits on it lack a waker */
};

struct objects {
    struct trace *trace;
    struct tasks *tasks;
    VEC(struct object_usage) usage; /* by object id; it may lack stated objects at its end */
    VEC(uint32_t) sightings;        /* by stack id: how often a thread was seen in that frame */
    struct map by_key;
    struct map borrowed_futexes; /* by address, to the object that the last wait there was for */
    struct map call_ids;
    VEC(struct declaration {
        name_id label;
        enum object_kind kind;
        uint16_t marks; /* MARK_CHOSEN, MARK_RUNTIME_LOCK and MARK_OFFSET_LABEL */
    })
    declarations;
    struct map declared; /* from an object's key to 1 + its place in `declarations` */
};

void objects_init(struct objects *objects, struct tasks *tasks);
void objects_free(struct objects *objects);

/* An object is found by a key within a space, which is a process or else this. */
#define SPACE_SHARED UINT32_MAX
/* Addresses use so many low bits of a key; the rest tells other objects apart. */
#define KEY_ADDRESS_BITS 56

static inline uint64_t key_of_address(uint64_t address)
{
    return address & ((UINT64_C(1) << KEY_ADDRESS_BITS) - 1);
}

static inline uint64_t key_of_kind(enum object_kind kind, uint64_t number)
{
    return (uint64_t)(kind + 1) << KEY_ADDRESS_BITS | key_of_address(number);
}

uint64_t objects_descriptor_key(const struct objects *objects, const struct task *task,
                                enum object_kind kind, uint32_t descriptor);

/* Adding an object moves all that objects_at and objects_usage have returned. */
object_id objects_find_or_add(struct objects *objects, uint32_t space, uint64_t key,
                              enum object_kind kind);
/* One for the whole trace: such waits have nothing more to tell them apart by. */
object_id objects_common(struct objects *objects, enum object_kind kind, uint32_t detail);
call_id objects_call_id(struct objects *objects, name_id name);

/* Gives the object the label and the kind that were declared for this key, if any were. */
void objects_apply_declaration(struct objects *objects, object_id id, uint32_t space, uint64_t key);
/* What the program or its symbols call an address. */
void objects_declare(struct objects *objects, const struct task *task, const struct sync *sync);
/* What a descriptor now leads to; with no `target`, it has been closed. */
void objects_describe(struct objects *objects, const struct task *task, int32_t descriptor,
                      name_id target, enum object_kind kind);
/* What one of its descriptors leads to; or 0. */
name_id objects_target_of(const struct objects *objects, const struct task *task,
                          int32_t descriptor);
/* What the descriptor of the call that `task` is in leads to; or 0. */
name_id objects_descriptor_target(const struct objects *objects, const struct task *task);
/* By the evidence so far. */
bool objects_is_lock(const struct objects *objects, object_id id);

static inline struct object *objects_at(const struct objects *objects, object_id id)
{
    return &objects->trace->objects.items[id];
}

static inline struct object_usage *objects_usage(const struct objects *objects, object_id id)
{
    INVARIANT(id < objects->usage.count);
    return &objects->usage.items[id];
}

static inline bool object_is_released_by_waiters(const struct object_usage *usage)
{
    return usage->wakes_by_waiters > 0;
}

#endif
