/* Wrappers of the calls by which a program restricts itself, so that the library can make way. The
 * wrapper of `syscall` is here too, since sandboxes are entered through it. */
#include "record/preload/library/confinement.h"

#include <errno.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/preload/library/objects.h"
#include "record/preload/library/threads.h"

#define ADDRESS_SPACE_MIN (16 * sizeof(struct shared))

struct confinement confinement;

rlim_t confinement_limit(int resource)
{
    struct rlimit limit = {0};
    LIBC(syscall)(SYS_prlimit64, 0L, (long)resource, NULL, &limit);
    return limit.rlim_cur;
}

bool confinement_lacks_addresses(void)
{
    return confinement_limit(RLIMIT_AS) < ADDRESS_SPACE_MIN;
}

/* Notes need no system call, so they go on under a filter, unless reading the clock makes one.
 * Strict mode forbids even the instruction that reads the clock. */
static void enter_sandbox(bool strict)
{
    confinement.sandboxed = true;
    if (strict || (log_state.control && !log_state.control->clock_is_free))
        log_stop();
}

/* A filter at address 0 only asks whether the kernel has filters. */
static void before_prctl(long option, long mode, long filter)
{
    if (option == PR_SET_SECCOMP && (mode == SECCOMP_MODE_STRICT || filter))
        enter_sandbox(mode == SECCOMP_MODE_STRICT);
    else if (option == PR_SET_TSC && mode == PR_TSC_SIGSEGV)
        log_stop();
}

/* libseccomp also asks by giving strict mode a flag, which the kernel refuses. */
static void before_seccomp(unsigned mode, unsigned flags, long filter)
{
    if (mode == SECCOMP_SET_MODE_STRICT ? !flags : mode == SECCOMP_SET_MODE_FILTER && filter)
        enter_sandbox(mode == SECCOMP_SET_MODE_STRICT);
}

static void before_unshare(int flags)
{
    confinement.children_apart |= (flags & CLONE_NEWPID) != 0;
}

/* A type of 0 allows a namespace of any type. */
static void before_setns(int type)
{
    before_unshare(type ? type : CLONE_NEWPID);
}

EXPORT int prctl(int option, ...)
{
    long values[4];
    va_list list;
    va_start(list, option);
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        values[i] = va_arg(list, long);
    va_end(list);
    before_prctl(option, (int)values[0], values[1]);
    const int result = REAL(prctl)(option, values[0], values[1], values[2], values[3]);
    if (option == PR_SET_NAME && result == 0 && log_is_on())
        threads_note_name(log_own_tid(), (const char *)values[0]);
    return result;
}

EXPORT int unshare(int flags)
{
    before_unshare(flags);
    return REAL(unshare)(flags);
}

EXPORT int setns(int fd, int type)
{
    before_setns(type);
    return REAL(setns)(fd, type);
}

EXPORT int mprotect(void *address, size_t size, int protection)
{
    if (!(protection & PROT_READ))
        stack_avoid((uintptr_t)address);
    return REAL(mprotect)(address, size, protection);
}

/* The shared buffers would count against the program's limit on locked memory, or be locked in
 * full. So they shrink to one page for the call, and grow again unlocked. Only here, after a limit
 * on addresses and before an exec does a wrapper make system calls of its own. */
EXPORT int mlockall(int flags)
{
    if (!(flags & MCL_CURRENT) || confinement.sandboxed || !log_pause())
        return REAL(mlockall)(flags);
    const size_t size = sizeof *log_state.buffers;
    const int error_before = errno;
    const bool shrunk = LIBC(syscall)(SYS_mremap, log_state.buffers, size, 1L, 0L) != -1;
    errno = error_before;
    const int result = REAL(mlockall)(flags);
    const int error_after = errno;
    if (shrunk) {
        LIBC(syscall)(SYS_munlock, log_state.buffers, 1L);
        const long grown =
            LIBC(syscall)(SYS_mremap, log_state.buffers, 1L, size, (long)MREMAP_MAYMOVE);
        log_state.buffers = (void *)grown;
        log_state.stopped |= grown == -1;
    }
    log_resume();
    errno = error_after;
    return result;
}

/* Gives the buffers' addresses back to a program that has lowered its own limit, and passes the
 * call's result on. A child of vfork would take them from its parent, and is about to exec. */
static long after_limit(long resource, bool sets, long result)
{
    const bool may_ask = log_state.process->on && !confinement.sandboxed;
    if (resource != RLIMIT_AS || !sets || result != 0 || !may_ask)
        return result;
    const bool owns_memory = LIBC(syscall)(SYS_getpid) == log_state.process->pid;
    if (owns_memory && confinement_lacks_addresses() && log_pause()) {
        LIBC(syscall)(SYS_munmap, log_state.buffers, sizeof *log_state.buffers);
        atomic_fetch_add(&log_state.control->dropped, 1);
        log_stop();
    }
    return result;
}

#define WRAP_LIMITS(set, exchange, type)                                                           \
    EXPORT int set(__rlimit_resource_t resource, const struct type *limit)                         \
    {                                                                                              \
        return (int)after_limit(resource, true, REAL(set)(resource, limit));                       \
    }                                                                                              \
    EXPORT int exchange(pid_t pid, __rlimit_resource_t resource, const struct type *limit,         \
                        struct type *old)                                                          \
    {                                                                                              \
        return (int)after_limit(resource, limit, REAL(exchange)(pid, resource, limit, old));       \
    }
WRAP_LIMITS(setrlimit, prlimit, rlimit)
WRAP_LIMITS(setrlimit64, prlimit64, rlimit64)

/* Rust's locks, and C++'s atomic waits, make their futex calls through `syscall`. */
__attribute__((noinline)) static long call_futex(const struct caller *caller, const uint32_t *word,
                                                 long operation, long value, long limit,
                                                 long second_word, long mask)
{
    const int command = (int)operation & FUTEX_CMD_MASK;
    if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET)
        note_release(word, (int)value > 1, caller);
    if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET)
        return REAL(syscall)(SYS_futex, word, operation, value, limit, second_word, mask);
    return WAITING(WAIT_ON(word, OBJECT_FUTEX, .partner = (uint32_t)value, .timed = limit != 0),
                   caller, FROM_ERRNO,
                   REAL(syscall)(SYS_futex, word, operation, value, limit, second_word, mask));
}

/* It is not variadic so that it can end in a jump. A call such as vfork needs that, because the
 * child would overwrite a frame of ours. */
EXPORT long wrap_syscall(long number, long a, long b, long c, long d, long e,
                         long f) __asm__("syscall");
long wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_futex)
        return call_futex(CALLER, (const uint32_t *)a, b, c, d, e, f);
    if (number == SYS_setrlimit)
        return after_limit((int)a, true, REAL(syscall)(number, a, b));
    if (number == SYS_prlimit64)
        return after_limit((int)b, c, REAL(syscall)(number, a, b, c, d));
    if (number == SYS_seccomp)
        before_seccomp((unsigned)a, (unsigned)b, c);
    else if (number == SYS_prctl)
        before_prctl((int)a, (int)b, c);
    else if (number == SYS_unshare)
        before_unshare((int)a);
    else if (number == SYS_setns)
        before_setns((int)b);
    return REAL(syscall)(number, a, b, c, d, e, f);
}
