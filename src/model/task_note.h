/* What a source says of a task: a goroutine, an asyncio task or a virtual thread.
 *
 * Each note is an EVENT_TASK, whose `pid` is the task's process. A source says only what has
 * changed, and a state lasts until the task's next. It need not know which tasks matter: the
 * tracker keeps those of slow jobs and those that held them up, and forgets the rest.
 *
 *     a request's goroutine   CONNECTION  WAIT (mutex) ......... HOLDER  RUN  WAIT (network) ...
 *     the holder              WAIT (network) ................... RUN  WAIT (timer) ............
 *
 * The event's `name` may come with any note. It is the task's name, such as "goroutine 17" or
 * "Task-5". The event's `stack` is a raw one, as in any other event. */
#ifndef WW_MODEL_TASK_NOTE_H
#define WW_MODEL_TASK_NOTE_H

#include <stdbool.h>

#include "base/nanos.h"
#include "model/ids.h"

enum __attribute__((packed)) task_step {
    /* These six begin a state. */
    TASK_START, /* `other` has created it, at `stack`; it is runnable */
    /* On the thread `tid`, or 0 if that is unknown. A task in a system call that blocks its thread
     * runs too, since the thread's own events say more. */
    TASK_RUN,
    TASK_READY,  /* it is runnable. If this ends a wait, `other` may be the waker, at `stack` */
    TASK_WAIT,   /* for `wait`, at `stack`. Each of these is a new wait */
    TASK_UNSEEN, /* the source has lost sight of it */
    TASK_END,
    /* These leave the state as it is. */
    TASK_HOLDER,     /* `other`, at `stack`, holds up the wait that was open at `at` */
    TASK_CONNECTION, /* from now on it serves the requests that are read from `socket` */
    /* It begins a request that no socket's traffic can time, such as a gRPC stream. The request is
     * named by `label`, or else by the handler in `stack`, and came in on `socket` if that is
     * known. It lasts until TASK_SERVED or TASK_END. */
    TASK_SERVE,
    TASK_SERVED,
    TASK_SAMPLED, /* the sample of the thread `tid` whose time is `at` was of this task */
    TASK_STEP_COUNT,
};

enum __attribute__((packed)) task_wait {
    TASK_WAIT_OTHER, /* `label` may say what for */
    TASK_WAIT_MUTEX,
    TASK_WAIT_RWMUTEX,
    TASK_WAIT_SEMAPHORE,
    TASK_WAIT_POOL, /* for one of a pool's connections or workers */
    TASK_WAIT_SEND, /* for room in a channel or a queue */
    TASK_WAIT_RECEIVE,
    TASK_WAIT_SELECT,
    TASK_WAIT_GROUP, /* for several tasks to finish: a WaitGroup, a gather or a latch */
    TASK_WAIT_JOIN,  /* for one */
    TASK_WAIT_CONDITION,
    TASK_WAIT_FUTURE,
    TASK_WAIT_TIMER,
    TASK_WAIT_NETWORK, /* on `socket`, even if by way of another task that reads it */
    TASK_WAIT_COLLECTOR,
    TASK_WAIT_IDLE, /* one of the runtime's own tasks has nothing to do */
    TASK_WAIT_COUNT,
};

enum task_flag {
    TASK_INFERRED = 1 << 0,        /* `other` was not seen to hold or to release the object */
    TASK_OTHER_IS_THREAD = 1 << 1, /* `other` is a tid, and no task's id */
    TASK_TIMED = 1 << 2,           /* a timer may end the wait too */
    TASK_IS_MAIN = 1 << 3,         /* on any note: the program ends when this task does */
    /* On any note: the source tells every change of this task, so its quick requests count too. */
    TASK_EXACT = 1 << 4,
    TASK_LABEL_IS_NAME = 1 << 5, /* `label` names this very object, and not only its type */
};

#define TASK_FLAG_COUNT 6

/* As the events format spells them. */
extern const char *const TASK_STEP_NAMES[TASK_STEP_COUNT];
extern const char *const TASK_WAIT_NAMES[TASK_WAIT_COUNT];
extern const char *const TASK_FLAG_NAMES[TASK_FLAG_COUNT];

/* Where system calls are not traced, only the ports can find a socket. */
struct task_socket {
    int32_t descriptor;               /* 0 or less if unknown */
    uint16_t local_port, remote_port; /* 0 if unknown, as for a Unix socket */
};

struct task_note {
    uint64_t id;    /* not 0. Within its process, it is this task's alone until TASK_END */
    uint64_t other; /* a task of the same process; or 0 */
    /* When it happened, which may be long before the event's time; 0 stands for that time. A source
     * that polls gives the middle between the two polls. */
    nanos at;
    union {
        uint64_t address;          /* or any number that tells the object from others; or 0 */
        struct task_socket socket; /* TASK_WAIT_NETWORK, TASK_CONNECTION and TASK_SERVE */
    };
    name_id label; /* of the object, such as "asyncio.Semaphore" or "sync.Mutex"; or 0 */
    enum task_step step;
    enum task_wait wait;
    uint8_t flags;
    uint8_t slack_ms; /* how far `at` may be from the truth, rounded up; 0 if it is exact */
};

static inline bool task_note_has_socket(const struct task_note *note)
{
    const bool awaits_network = note->step == TASK_WAIT && note->wait == TASK_WAIT_NETWORK;
    return awaits_network || note->step == TASK_CONNECTION || note->step == TASK_SERVE;
}

#endif
