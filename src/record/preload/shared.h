/* The memory that the preload library writes and the recorder reads. It is a System V segment,
 * already marked for removal, so it outlasts any fork, exec or kill and leaves nothing behind.
 *
 * A thread claims a FREE chunk, appends notes and publishes `used`; when it is full or the thread
 * ends, it is DONE. Only the recorder makes it FREE again. A chunk can be read without any other.
 * The program can write anything here, so the recorder trusts none of it. */
#ifndef WW_RECORD_PRELOAD_SHARED_H
#define WW_RECORD_PRELOAD_SHARED_H

#include <stdatomic.h>
#include <stdint.h>

#define SHARED_VARIABLE "WHYWAIT_SEGMENT" /* its id, a colon, and its cookie */
#define PRELOAD_FILE "libwhywait-preload.so"

#define CHUNK_COUNT 8192
#define CHUNK_BYTES 8192

#define STACK_SLOTS 12
#define NOTE_FRAMES 32
#define NOTE_TEXT_BYTES 1000
#define NO_STACK UINT8_MAX

/* The calls that wrappers report, by the kernel's names. */
#define WRAPPED_CALLS(X)                                                                           \
    X(futex)                                                                                       \
    X(read)                                                                                        \
    X(readv)                                                                                       \
    X(write)                                                                                       \
    X(writev)                                                                                      \
    X(pread64)                                                                                     \
    X(pwrite64)                                                                                    \
    X(recvfrom)                                                                                    \
    X(recvmsg)                                                                                     \
    X(sendto)                                                                                      \
    X(sendmsg)                                                                                     \
    X(accept)                                                                                      \
    X(connect)                                                                                     \
    X(poll)                                                                                        \
    X(ppoll)                                                                                       \
    X(select)                                                                                      \
    X(pselect6)                                                                                    \
    X(epoll_wait)                                                                                  \
    X(epoll_pwait) X(clock_nanosleep) X(fsync) X(fdatasync) X(flock) X(wait4) X(waitid)

#define WRAPPED_NUMBER(name) WRAPPED_##name,
enum __attribute__((packed)) wrapped {
    WRAPPED_CALLS(WRAPPED_NUMBER) WRAPPED_COUNT
};

enum __attribute__((packed)) note_type {
    NOTE_STACK,   /* return addresses follow, for `slot` */
    NOTE_PROCESS, /* arguments follow; `value` CPUs allowed, `other` the parent, `flag` by exec */
    NOTE_THREAD,  /* `value` is the creator, if known, and the stack is the creator's */
    NOTE_THREAD_END, /* its name follows; `value` priority, `address` handle, `other` user and
                      * `site` system time
                      */
    NOTE_WAIT,       /* `kind` of object, `value` its holder, `other` its mutex, `flag` timed */
    NOTE_CALL,       /* `kind` of call, `value` its descriptor or limit, `address` a channel */
    NOTE_DONE,       /* ends either; `kind` of call, `value` its result as the kernel gives it */
    NOTE_RELEASE,    /* `flag`: for all waiters */
    NOTE_DESCRIPTOR, /* what `value` leads to follows, as /proc spells it */
    NOTE_MARK, /* a name follows; `kind` as in whywait.h, `address` its number; `flag` a spin */
};

struct note {
    int64_t time;
    uint64_t address, other;
    uint64_t site; /* where the object was made */
    int32_t value;
    uint16_t extra; /* the bytes that follow, before padding to 8 */
    enum note_type type;
    uint8_t kind;
    uint8_t slot; /* its stack's, or NO_STACK */
    uint8_t size; /* the object's */
    uint8_t flag;
};

#define NOTE_BYTES(extra) (sizeof(struct note) + (((size_t)(extra) + 7) & ~(size_t)7))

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

struct shared {
    uint64_t cookie;
    _Atomic uint32_t recording;
    uint32_t sees_wakers;                     /* the kernel is traced, so channels are not needed */
    _Alignas(64) _Atomic uint32_t next_chunk; /* the recorder moves it back */
    _Atomic uint32_t chunks_touched;
    _Atomic uint64_t dropped;

    struct chunk_head heads[CHUNK_COUNT];
    _Alignas(4096) uint8_t chunks[CHUNK_COUNT][CHUNK_BYTES];
};

#endif
