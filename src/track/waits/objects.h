/* What waits were for. Evidence gathers as events pass; kinds and names are settled at the end. */
#ifndef WW_TRACK_WAITS_OBJECTS_H
#define WW_TRACK_WAITS_OBJECTS_H

#include "track/threads/stack_hints.h"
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
    int32_t turns; /* wakes by its own waiters, less wakes by others */
    nanos last_wake;
    stack_id held_in;      /* the deepest frame common to all the stacks of its holders */
    struct task *awaiting; /* tasks whose timed-out waits on it lack a waker */
};

struct objects {
    struct trace *trace;
    struct tasks *tasks;
    VEC(struct object_usage) usage; /* by object id */
    VEC(uint32_t) sightings;        /* by stack id: how often a thread was seen in that frame */
    struct map by_key;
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

/* Fills in the object and call of a wait that `task` begins. */
void objects_begin_wait(struct objects *objects, struct task *task, enum leaving leaving,
                        struct stack_hint stack_hint, struct slice *wait);
/* Gives `task`'s open wait a stack that was read while it slept, if that tells more. */
void objects_add_late_stack(struct objects *objects, struct stack_hints *stack_hints,
                            struct task *task, stack_id stack);
/* The object of every wait in which a thread is simply not allowed to run. */
object_id objects_stopped(struct objects *objects);
/* Notes a futex call that wakes. Returns its object, or 0 if nobody has waited on that word. */
object_id objects_note_wake(struct objects *objects, const struct task *task, nanos time);
/* Notes that `task` was seen with `site` as its innermost frame. */
void objects_note_site(struct objects *objects, struct task *task, stack_id site, nanos time);
/* Notes that `holder` ended `wait`, so that where it was meanwhile can name the lock. */
void objects_note_holder(struct objects *objects, struct task *holder, const struct slice *wait);
/* What the program or its symbols call an address. */
void objects_declare(struct objects *objects, const struct task *task, const struct sync *sync);
/* What a descriptor now leads to; with no `target`, it has been closed. */
void objects_describe(struct objects *objects, const struct task *task, int32_t descriptor,
                      name_id target, enum object_kind kind);
/* What the descriptor of the call that `task` is in leads to; or 0. */
name_id objects_descriptor_target(const struct objects *objects, const struct task *task);
/* By the evidence so far. */
bool objects_is_lock(const struct objects *objects, object_id object);
/* Settles kinds, names and which objects are one. In naming.c. */
void objects_finish(struct objects *objects);

bool call_waits_on_futex(const struct open_call *call);
bool call_wakes_futex(const struct open_call *call);
/* Whether its result is the number that it woke. */
bool call_counts_woken(const struct open_call *call);

#endif
