/* What whywait knows about system calls: their numbers, and what a wait inside each is for. */
#ifndef WW_MODEL_CALLS_H
#define WW_MODEL_CALLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum __attribute__((packed)) call_family {
    CALL_OTHER,
    CALL_FUTEX,
    CALL_SLEEP,
    CALL_POLL,  /* on a set of descriptors; returns 0 when it times out */
    CALL_EPOLL, /* the same, and its first argument is a descriptor */
    CALL_READ,  /* from here to CALL_CLOSE the first argument is a descriptor */
    CALL_WRITE,
    CALL_RECEIVE,
    CALL_SEND,
    CALL_FILE,
    CALL_CLOSE,
    CALL_CHILD,
    CALL_SIGNAL, /* waits for a signal */
    CALL_EXIT,
    CALL_RESTART, /* takes up a call that was interrupted */
};

static inline bool call_has_descriptor(enum call_family family)
{
    return family >= CALL_EPOLL && family <= CALL_CLOSE;
}

static inline bool call_may_await_socket(enum call_family family)
{
    return family >= CALL_POLL && family <= CALL_SEND;
}

/* What a call does with the descriptor that is its first argument. */
enum __attribute__((packed)) call_action {
    ACTION_NONE,
    ACTION_RECEIVE, /* from here to ACTION_CONNECT it may wait for the other end of a socket */
    ACTION_SEND,
    ACTION_SPLICE, /* receives from it, and sends to another */
    ACTION_ACCEPT,
    ACTION_CONNECT,
    ACTION_LISTEN,
    ACTION_CLOSE,
    ACTION_CLOSE_RANGE, /* up to another */
    ACTION_DUPLICATE,
    ACTION_REPLACE, /* makes it a duplicate of another */
    ACTION_CONTROL, /* fcntl, which may duplicate it */
};

static inline bool action_moves_data(enum call_action action)
{
    return action == ACTION_RECEIVE || action == ACTION_SEND || action == ACTION_SPLICE;
}

static inline bool action_opens_socket(enum call_action action)
{
    return action == ACTION_ACCEPT || action == ACTION_CONNECT || action == ACTION_LISTEN;
}

static inline bool action_may_await_other_end(enum call_action action)
{
    return action >= ACTION_RECEIVE && action <= ACTION_CONNECT;
}

static inline bool action_reads_second_argument(enum call_action action)
{
    return action >= ACTION_CLOSE_RANGE && action <= ACTION_CONTROL;
}

#define IO_URING_CALL "io_uring_enter"

enum call_abi {
    ABI_X86_64,
    ABI_GENERIC, /* arm64, riscv */
    ABI_32_BIT,  /* the numbers that i386 and arm share */
    ABI_POWER,
    ABI_S390X,
    ABI_COUNT,
    ABI_UNKNOWN = ABI_COUNT, /* its calls go by their numbers */
};

/* Call numbers at or above this are never in the table. */
#define CALL_NUMBER_LIMIT 512

struct call {
    const char *name;
    enum call_family family;
    enum call_action action;
    int16_t numbers[ABI_COUNT]; /* -1 where the ABI lacks it */
    const char *traced_name;    /* if tracefs calls it something else */
};

/* By either of its names. Both return NULL for a call that is not in the table. */
const struct call *call_by_name(const char *name);
const struct call *call_by_number(enum call_abi abi, int64_t number);
/* Any call's name, from the kernel's headers that whywait was built with; NULL if they lack it. */
const char *call_name_in_headers(enum call_abi abi, int64_t number);
/* The table's calls, in order; NULL after the last. */
const struct call *call_at(size_t index);

static inline const char *call_traced_name(const struct call *call)
{
    return call->traced_name ? call->traced_name : call->name;
}

/* Whether a call's result says that a signal cut it short. */
bool call_was_interrupted(int64_t result);

#endif
