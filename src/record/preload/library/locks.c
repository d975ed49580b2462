/* Mutexes, rwlocks and spin locks. Where a failed try has no effect, a wrapper tries the lock
 * first, so that only a contended one costs anything. Otherwise it makes exactly the program's
 * call, and notes a wait unless the lock is seen to be free. */
#include <errno.h>
#include <threads.h>

#include "record/preload/library/objects.h"

/* Shorter spins are a spin lock working as it should. */
#define QUIET_SPINS 1000
/* A larger count of readers is how musl spells a writer. */
#define READERS_MAX (1 << 24)

extern char __libc_single_threaded __attribute__((weak));

static bool looks_free(const void *mutex)
{
    return layout.state.found && !layout_read(mutex, layout.state);
}

/* With one thread, locking needs no atomic instruction, but trying still uses one. */
static inline bool should_try(const pthread_mutex_t *mutex)
{
    return layout.may_try && layout_is_plain(mutex) &&
           !(&__libc_single_threaded && __libc_single_threaded && looks_free(mutex));
}

/* The C library may refuse a bad limit even if the lock is free, which a try would hide. */
static bool is_valid(clockid_t clock, const struct timespec *until)
{
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && until && until->tv_nsec >= 0 &&
           until->tv_nsec < 1000000000;
}

/* A reader wakes nobody while other readers remain. */
static bool rwlock_is_awaited(const pthread_rwlock_t *lock)
{
    if (!is_awaited(lock))
        return false;
    const uint32_t readers =
        layout.readers.found ? (layout_read(lock, layout.readers) & INT32_MAX) / layout.one_reader
                             : 0;
    return readers <= 1 || readers > READERS_MAX || layout_read(lock, layout.writer);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists
// clang-format off

/* Defines `name`. The wait is a function apart, which it jumps to, to keep the usual way short. */
#define LOCKER(name, parameters, arguments, tries, attempt, is_free, wait, error_of)               \
    __attribute__((noinline)) static int wait_in_##name parameters                                 \
    {                                                                                              \
        return WAITING(wait, CALLER, error_of, REAL(name) arguments);                              \
    }                                                                                              \
    EXPORT int name parameters                                                                     \
    {                                                                                              \
        if (__builtin_expect(tries, 1))                                                            \
            return REAL(attempt)(lock) == 0 ? 0 : wait_in_##name arguments;                        \
        return (is_free) || !log_is_on() ? REAL(name) arguments : wait_in_##name arguments;        \
    }

#define MUTEX_LOCKER(name, parameters, arguments, valid, is_timed)                                 \
    LOCKER(name, parameters, arguments, should_try(lock) && (valid), pthread_mutex_trylock,        \
           looks_free(lock),                                                                       \
           WAIT_ON(lock, OBJECT_MUTEX, .holder = (int32_t)layout_read(lock, layout.owner),         \
                   .timed = (is_timed)), AS_RETURNED)
MUTEX_LOCKER(pthread_mutex_lock, (pthread_mutex_t *lock), (lock), true, false)
MUTEX_LOCKER(pthread_mutex_timedlock, (pthread_mutex_t *lock, const struct timespec *until),
             (lock, until), true, true)
MUTEX_LOCKER(pthread_mutex_clocklock,
             (pthread_mutex_t *lock, clockid_t clock, const struct timespec *until),
             (lock, clock, until), clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC, true)

#define C11_LOCKER(name, parameters, arguments, is_timed)                                          \
    LOCKER(name, parameters, arguments, layout.may_try, mtx_trylock,                               \
           layout.c11_is_alike && looks_free(lock),                                                \
           WAIT_ON(lock, OBJECT_MUTEX, .timed = (is_timed),                                        \
                   .holder = layout.c11_is_alike ? (int32_t)layout_read(lock, layout.owner) : 0),  \
           FROM_C11)
C11_LOCKER(mtx_lock, (mtx_t *lock), (lock), false)
C11_LOCKER(mtx_timedlock, (mtx_t *lock, const struct timespec *until), (lock, until), true)

#define RWLOCKER(name, side, parameters, arguments, valid, is_timed)                               \
    LOCKER(name, parameters, arguments, layout.may_try && (valid), pthread_rwlock_try##side, false,\
           WAIT_ON(lock, OBJECT_RWLOCK, .holder = (int32_t)layout_read(lock, layout.writer),       \
                   .timed = (is_timed)), AS_RETURNED)
#define RWLOCKERS(side)                                                                            \
    RWLOCKER(pthread_rwlock_##side, side, (pthread_rwlock_t *lock), (lock), true, false)           \
    RWLOCKER(pthread_rwlock_timed##side, side,                                                     \
             (pthread_rwlock_t *lock, const struct timespec *until), (lock, until),                \
             is_valid(CLOCK_REALTIME, until), true)                                                \
    RWLOCKER(pthread_rwlock_clock##side, side,                                                     \
             (pthread_rwlock_t *lock, clockid_t clock, const struct timespec *until),              \
             (lock, clock, until), is_valid(clock, until), true)
RWLOCKERS(rdlock)
RWLOCKERS(wrlock)

RELEASER(pthread_mutex_unlock, pthread_mutex_t, mutex_is_awaited, false)
RELEASER(pthread_rwlock_unlock, pthread_rwlock_t, rwlock_is_awaited, false)
RELEASER(mtx_unlock, mtx_t, c11_is_awaited, false)

MAKER(pthread_mutex_init, (pthread_mutex_t *object, const pthread_mutexattr_t *how), (object, how))
MAKER(pthread_rwlock_init, (pthread_rwlock_t *object, const pthread_rwlockattr_t *how),
      (object, how))
MAKER(mtx_init, (mtx_t *object, int type), (object, type))
DESTROYER(int, pthread_mutex_destroy, pthread_mutex_t)
DESTROYER(int, pthread_rwlock_destroy, pthread_rwlock_t)
DESTROYER(void, mtx_destroy, mtx_t)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

/* A spinning thread is running, so its spin is a span and not a wait. */
EXPORT int pthread_spin_lock(pthread_spinlock_t *lock)
{
    if (!layout.may_try)
        return REAL(pthread_spin_lock)(lock);
    for (int spins = 0; spins < QUIET_SPINS; spins++)
        if (REAL(pthread_spin_trylock)(lock) == 0)
            return 0;
    struct note note = {.type = NOTE_SPIN, .spin.address = (uintptr_t)lock};
    const bool noted = log_note(&note, NULL, NULL);
    const int result = REAL(pthread_spin_lock)(lock);
    note = (struct note){.type = NOTE_SPIN, .spin.ends = true};
    if (noted)
        log_note(&note, NULL, NULL);
    return result;
}
