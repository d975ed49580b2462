/* The system call that a task is inside, and what kind of call that is. */
#ifndef WW_TRACK_THREADS_SYSCALL_H
#define WW_TRACK_THREADS_SYSCALL_H

#include <linux/futex.h>

#include "model/calls.h"
#include "model/ids.h"

/* Headers before Linux 5.14 lack it. */
#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif
#define FUTEX_COMMAND_UNKNOWN (-1)

/* Descriptors from here up are made of the handles of sockets. Linux gives out none so high. */
#define HANDLE_DESCRIPTOR_FIRST (INT32_C(1) << 30)

static inline int32_t descriptor_of_handle(uint32_t handle)
{
    return HANDLE_DESCRIPTOR_FIRST | (int32_t)(handle & INT32_MAX);
}

/* Its arguments stay after its return, which clears only `name`. */
struct open_call {
    name_id name; /* 0 outside any */
    enum call_family family;
    enum call_action action;
    bool has_arguments; /* false if only a stack named it */
    bool presumed;      /* from an intent, and not traced */
    bool is_inferred;   /* from a socket's event, a stack or a wake-up, and not traced */
    bool timed;
    bool has_woken; /* another thread */
    uint16_t futex_op;
    uint32_t value;
    int32_t other;
    uint64_t first;
    uint64_t wake_number; /* of a futex call that wakes: its number in missing_wakes, or 0 */
    stack_id stack;       /* of any sample or wait inside it */
};

static inline bool call_is_in(const struct open_call *call, enum call_family family)
{
    return call->name && call->family == family;
}

static inline int call_futex_command(const struct open_call *call)
{
    if (!call_is_in(call, CALL_FUTEX) || !call->has_arguments)
        return FUTEX_COMMAND_UNKNOWN;
    return call->futex_op & FUTEX_CMD_MASK;
}

static inline bool call_futex_is_private(const struct open_call *call)
{
    return call->futex_op & FUTEX_PRIVATE_FLAG;
}

static inline bool call_takes_pi_lock(const struct open_call *call)
{
    const int command = call_futex_command(call);
    return command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
}

static inline bool call_waits_on_futex(const struct open_call *call)
{
    switch (call_futex_command(call)) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
    case FUTEX_WAIT_REQUEUE_PI:
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
        return true;
    default:
        return false;
    }
}

static inline bool call_wakes_futex(const struct open_call *call)
{
    const int command = call_futex_command(call);
    if (command == FUTEX_COMMAND_UNKNOWN || command == FUTEX_TRYLOCK_PI)
        return false;
    return !call_waits_on_futex(call);
}

/* Whether its result is the number of threads that it woke. */
static inline bool call_counts_woken(const struct open_call *call)
{
    return call_wakes_futex(call) && call_futex_command(call) != FUTEX_UNLOCK_PI;
}

#endif
