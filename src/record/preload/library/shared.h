/* The memory that the preload library shares with the recorder. It is a System V segment, already
 * marked for removal, so it outlasts any fork, exec or kill and leaves nothing behind. The program
 * can write anything here, so neither side trusts what it reads.
 *
 * Notes. A thread claims a FREE chunk, appends notes and publishes `used`. When the chunk is full
 * or the thread ends, it is DONE. Only the recorder makes it FREE again.
 *
 * Stacks. The library never unwinds. It copies the stack's bytes into a ring, and the recorder
 * unwinds the copy. The recorder then publishes a pattern, which says where on the stack each
 * return address lay. From then on the library only compares those few words, and notes the
 * pattern's id.
 */
#ifndef WW_RECORD_PRELOAD_SHARED_H
#define WW_RECORD_PRELOAD_SHARED_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "model/object_kind.h"

/* Three numbers in hexadecimal, joined by colons: the segment's id, its cookie, and how many
 * seccomp filters the recorder itself runs under. */
#define SHARED_VARIABLE "WHYWAIT_SEGMENT"
#define PRELOAD_FILE "libwhywait-preload.so"

#define CHUNK_COUNT 8192
#define CHUNK_BYTES 8192
#define NOTE_TEXT_BYTES 1000
/* A compiler's source comes after all its flags. */
#define NOTE_ARGUMENTS_BYTES 7000

/* The calls that wrappers report, by the kernel's names. */
// clang-format off
#define WRAPPED_CALLS(X)                                                                           \
    X(futex) X(read) X(readv) X(write) X(writev) X(pread64) X(pwrite64) X(preadv) X(pwritev)       \
    X(preadv2) X(pwritev2) X(sendfile) X(splice) X(recvfrom) X(recvmsg) X(recvmmsg) X(sendto)      \
    X(sendmsg) X(sendmmsg) X(accept) X(connect) X(shutdown) X(close) X(dup2) X(poll) X(ppoll)      \
    X(listen) X(dup)                                                                               \
    X(select) X(pselect6) X(epoll_wait) X(epoll_pwait) X(epoll_pwait2) X(clock_nanosleep)          \
    X(fsync) X(fdatasync) X(flock) X(wait4) X(waitid) X(pause) X(rt_sigsuspend) X(rt_sigtimedwait)
// clang-format on

#define WRAPPED_NUMBER(name) WRAPPED_##name,
enum __attribute__((packed)) wrapped {
    WRAPPED_CALLS(WRAPPED_NUMBER) WRAPPED_COUNT
};

/* Each names the member of `struct note` that it uses, and the text that follows it. */
enum __attribute__((packed)) note_type {
    NOTE_STACK,      /* `copy`, for the next note */
    NOTE_PROCESS,    /* `process`; its arguments, each ended by a NUL */
    NOTE_CREATE,     /* `thread`, from the creator */
    NOTE_THREAD,     /* `thread`, from the new thread */
    NOTE_THREAD_END, /* `release`, of the handle that joiners wait for */
    NOTE_NAME,       /* `named_tid`; its name */
    NOTE_WAIT,       /* `wait` */
    NOTE_CALL,       /* `call` */
    NOTE_DONE,       /* `call`; it ends a NOTE_WAIT or a NOTE_CALL */
    NOTE_RELEASE,    /* `release` */
    NOTE_CLOSE,      /* `call`, of a descriptor that was closed or replaced */
    NOTE_DESCRIPTOR, /* `call.descriptor`; what it leads to, as /proc spells it */
    NOTE_MARK,       /* `mark`; its name */
    NOTE_SPIN,       /* `spin` */
    NOTE_AFFINITY,   /* `affinity` */
    NOTE_EXIT,       /* the process is about to exit */
    NOTE_REAPED,     /* `reaped` */
};

/* In place of a pattern's id: the stack is that of the NOTE_STACK just before. */
#define STACK_JUST_NOTED UINT32_MAX

struct note {
    int64_t time;
    uint32_t stack; /* a pattern's id, STACK_JUST_NOTED, or 0 for none */
    uint16_t text_bytes;
    enum note_type type;
    union {
        struct {
            uint64_t pc, sp, fp;
            uint64_t position; /* of its `struct copy_head` in the ring, or NOT_COPIED */
        } copy;
        struct {
            int32_t parent;
            uint32_t cpus; /* how many it may run on; 0 if unknown */
            bool by_exec;
        } process;
        struct {
            uint32_t serial; /* pairs the two notes, within a process */
            int32_t creator;
        } thread;
        int32_t named_tid;
        struct {
            uint64_t address;
            uint64_t partner; /* a condition's mutex, or the value that a bare futex expects */
            uint64_t made_at; /* a return address, or 0 */
            int32_t holder;
            enum object_kind kind;
            uint8_t size;
            bool timed;
        } wait;
        struct {
            int32_t descriptor;
            int32_t other;  /* the descriptor that dup2 copies, or that splice writes to */
            int32_t result; /* as the kernel gives it */
            uint32_t limit_ms;
            enum wrapped name;
        } call;
        struct {
            uint64_t address;
            bool for_all;
        } release;
        struct {
            uint64_t number;
            uint8_t kind; /* an enum whywait_mark */
        } mark;
        struct {
            uint64_t address;
            bool ends;
        } spin;
        uint64_t affinity[4]; /* a bit for each of the first CPUs */
        struct {
            int32_t pid;
            int32_t status; /* as wait gives it */
        } reaped;
    };
};

#define NOTE_BYTES(text_bytes) (sizeof(struct note) + (((size_t)(text_bytes) + 7) & ~(size_t)7))

enum chunk_state {
    CHUNK_FREE,
    CHUNK_OWNED,
    CHUNK_DONE,
};

struct chunk_head {
    _Alignas(64) _Atomic uint32_t state;
    _Atomic uint32_t used;
    int32_t tid, pid; /* as the thread sees them */
    uint64_t pid_namespace;
};

/* Enough to pass an interpreter's frames, or a large buffer in a caller's. */
#define COPY_MAX_BYTES (128 << 10)
#define COPY_RING_BYTES (8 << 20)
/* The library may copy this much ahead of what the recorder has read. */
#define COPY_BURST_BYTES (COPY_RING_BYTES / 2)
#define NOT_COPIED UINT64_MAX

/* The stack's bytes follow, from its pointer up. */
struct copy_head {
    uint64_t key; /* for its pattern; 0 if the copy was cut too short to deserve one */
    uint64_t bytes;
};

#define PATTERN_CALLERS 127
#define PATTERN_COUNT 4096
/* A key chooses a set of this many patterns, since different callers can lead to one place. */
#define PATTERN_WAYS 8
/* A caller is the low bits of a return address, below its distance in words from the stack pointer.
 */
#define CALLER_ADDRESS_BITS 48
#define CALLER_ADDRESS_MASK ((UINT64_C(1) << CALLER_ADDRESS_BITS) - 1)

struct stack_pattern {
    _Atomic uint32_t id; /* 0 while the recorder rewrites it */
    _Atomic uint32_t count;
    _Atomic uint64_t callers[PATTERN_CALLERS];
};

static inline uint32_t pattern_set_of(uint64_t key)
{
    return (uint32_t)(key >> 32) % (PATTERN_COUNT / PATTERN_WAYS) * PATTERN_WAYS;
}

#define WAITER_COUNTERS 16384
#define CLOSE_TIMES 4096
#define LARGEST_PAGE 65536

/* The part that stays mapped, and in its place, for as long as the program lives. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): busy counters have their own lines
struct shared_control {
    uint64_t cookie;
    _Atomic bool recording;
    bool wraps_calls;   /* no kernel events tell of system calls and their stacks */
    bool clock_is_free; /* reading it makes no system call */
    _Alignas(64) _Atomic uint32_t next_chunk; /* the recorder moves it back */
    _Atomic uint32_t chunks_touched;
    _Atomic uint64_t dropped;
    _Alignas(64) _Atomic uint64_t copied; /* bytes of the ring ever taken */
    _Atomic uint64_t copy_limit;          /* the recorder moves it on */
    /* How many threads wait, by a hash of the object. The recorder does not read them; they are
     * here because an object can be shared between processes. */
    _Alignas(64) _Atomic uint32_t waiters[WAITER_COUNTERS];
    /* When a descriptor was last closed, by a hash of its process and number. It lets the recorder
     * tell whether what it finds in /proc is still what an earlier note meant. */
    _Atomic int64_t close_times[CLOSE_TIMES];
};

static inline uint32_t close_time_index(int32_t pid, int32_t descriptor)
{
    return ((uint32_t)pid * 2654435761U + (uint32_t)descriptor) % CLOSE_TIMES;
}

struct shared_buffers {
    struct chunk_head heads[CHUNK_COUNT];
    _Atomic uint64_t pattern_keys[PATTERN_COUNT];
    struct stack_pattern patterns[PATTERN_COUNT];
    /* A copy never wraps round, so the last may reach past the ring's end. */
    uint64_t copies[(COPY_RING_BYTES + sizeof(struct copy_head) + COPY_MAX_BYTES) / 8];
    _Alignas(4096) uint8_t chunks[CHUNK_COUNT][CHUNK_BYTES];
};

struct shared {
    struct shared_control control;
    _Alignas(LARGEST_PAGE) struct shared_buffers buffers;
};

static inline struct copy_head *shared_copy_at(struct shared_buffers *buffers, uint64_t position)
{
    return (struct copy_head *)&buffers->copies[position % COPY_RING_BYTES / 8];
}

#endif
