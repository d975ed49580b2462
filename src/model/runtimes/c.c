/* The C library: glibc or musl, shared or linked in. */
#include "model/runtimes/running.h"

static const struct frame_rule RULES[] = {
    {"*lll_lock_wait*", .futex_kind = OBJECT_MUTEX},
    {"*pthread_mutex_*", .futex_kind = OBJECT_MUTEX},
    {"*pthread_rwlock_*", .futex_kind = OBJECT_RWLOCK},
    {"*pthread_cond_*", .futex_kind = OBJECT_CONDITION},
    {"*barrier_wait*", .futex_kind = OBJECT_BARRIER},
    {"*sem_*wait*", .futex_kind = OBJECT_SEMAPHORE},
    {"*pthread_*join*", .futex_kind = OBJECT_JOIN},
    {"*pthread_spin_lock*", .reason = REASON_SPIN},
    {"*sched_yield*", .reason = REASON_SPIN},
    {"*res_context_send", .reason = REASON_DNS},
    {"__res_msend*", .reason = REASON_DNS},
    {0},
};

static const struct running_rule RUNNING_RULES[] = {
    {"*lll_lock_wa*", .reason = REASON_CONTENDED_LOCK},
    {"*pthread_mutex_*lock*", .reason = REASON_LOCK_CALLS},
    {"*mtx_*lock", .reason = REASON_LOCK_CALLS},
    {"*pthread_rwlock_*lock*", .reason = REASON_RWLOCK_CALLS},
    {"*pthread_cond_broadcast*", .reason = REASON_BROADCAST},
    {"*pthread_cond_*wait*", .reason = REASON_SWITCHING},
    {"*pthread_cond_signal*", .reason = REASON_SWITCHING},
    {"*sem_*wait*", .reason = REASON_SWITCHING},
    {"*sem_post*", .reason = REASON_SWITCHING},
    {"*pthread_barrier_wait*", .reason = REASON_SWITCHING},
    {"*[mc]alloc", .subject = ALLOCATOR_SUBJECT},
    {"*realloc", .subject = ALLOCATOR_SUBJECT},
    {"*memalign", .subject = ALLOCATOR_SUBJECT},
    {"*free", .subject = ALLOCATOR_SUBJECT},
    {0},
};

const struct runtime C_RUNTIME = {
    .name = "C",
    .modules = PATTERNS("libc.so*", "libc-[0-9]*", "libc.musl*", "libpthread[.-]*", "ld-linux*",
                        "ld-musl*", "libgcc_s*", "libwhywait-*", "*vdso]"),
    .files = PATTERNS("/usr/include/*", "/usr/lib/gcc/*", "/usr/lib/llvm-*", "/usr/lib/clang/*"),
    /* In a static program only its names tell the C library, which comes without lines. */
    .bare_functions = PATTERNS("__*", "_IO_*", "_start", "pthread_*", PAUSE_NAME),
    .linked_functions =
        PATTERNS("sem_*", "do_futex_wait*", "futex_wait*", "start_thread", "clone", "clone3",
                 "syscall", "sched_yield", "sleep", "usleep", "nanosleep", "clock_nanosleep",
                 "pause", "poll", "ppoll", "select", "pselect", "epoll_wait", "epoll_pwait", "read",
                 "readv", "pread64", "write", "writev", "pwrite64", "recv", "recvfrom", "recvmsg",
                 "send", "sendto", "sendmsg", "sendfile", "accept", "accept4", "connect", "open",
                 "openat", "close", "fsync", "fdatasync", "flock", "fcntl", "ioctl", "mmap",
                 "munmap", "mprotect", "madvise", "wait4", "waitid", "waitpid"),
    .rules = RULES,
    .running_rules = RUNNING_RULES,
};
