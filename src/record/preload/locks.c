/* Each wrapper tries the lock first, so that only a contended one costs anything. A release is
 * noted only if glibc's own fields say that somebody waits. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <whywait.h>

#include "record/preload/objects.h"

#if __GLIBC_PREREQ(2, 32)
#include <sys/single_threaded.h>
#else
#define __libc_single_threaded 0
#endif

/* Shorter spins are a spin lock working as it should. */
#define QUIET_SPINS 1000

static int word_of(const pthread_mutex_t *mutex)
{
    return __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED);
}

/* glibc's own mark, which also covers those who are coming back from a condition. */
static bool has_sleepers(const pthread_mutex_t *mutex)
{
    const int word = word_of(mutex);
    return word == 2 || word < 0;
}

/* Readers are counted above three flags, of which 2 is a writer's claim. In the writers' own word
 * 2 marks a sleeper. A reader wakes nobody while other readers remain. */
static bool unlock_may_wake(const pthread_rwlock_t *lock)
{
    const unsigned readers = lock->__data.__readers;
    if (lock->__data.__cur_writer)
        return readers >> 3 || lock->__data.__writers || lock->__data.__writers_futex & 2;
    return readers & 2 && readers >> 3 <= 1;
}

static bool has_waiters(const pthread_cond_t *condition)
{
    return condition->__data.__wrefs >> 3;
}

/* The high half of its first word counts them. */
static bool has_takers(const sem_t *semaphore)
{
    return (uint64_t)semaphore->__align >> 32;
}

#define MUTEX_WAIT(mutex, timed)                                                                   \
    WAIT_ON(mutex, OBJECT_MUTEX, .value = (mutex)->__data.__owner, .flag = (timed))

/* Trying is atomic even where locking need not be. */
#define TRY_MUTEX(mutex)                                                                           \
    (__libc_single_threaded && !word_of(mutex) ? REAL(pthread_mutex_lock)(mutex)                   \
                                               : REAL(pthread_mutex_trylock)(mutex))

#define UNWRAP(...) __VA_ARGS__

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists

/* Defines `name`, which tries `attempt`. The wait is apart, to keep the usual way short. */
#define LOCKER(name, parameters, arguments, attempt, wait)                                         \
    __attribute__((noinline, cold)) static int wait_in_##name(struct caller caller,                \
                                                              UNWRAP parameters)                   \
    {                                                                                              \
        return WAITING(wait, caller, REAL(name) arguments);                                        \
    }                                                                                              \
    EXPORT int name parameters                                                                     \
    {                                                                                              \
        const int error = (attempt);                                                               \
        return error == EBUSY ? wait_in_##name(CALLER, UNWRAP arguments) : error;                  \
    }

// clang-format off
LOCKER(pthread_mutex_lock, (pthread_mutex_t *mutex), (mutex),
       TRY_MUTEX(mutex), MUTEX_WAIT(mutex, false))
LOCKER(pthread_mutex_timedlock, (pthread_mutex_t *mutex, const struct timespec *until),
       (mutex, until), TRY_MUTEX(mutex), MUTEX_WAIT(mutex, true))
LOCKER(pthread_mutex_clocklock,
       (pthread_mutex_t *mutex, clockid_t clock, const struct timespec *until),
       (mutex, clock, until), TRY_MUTEX(mutex), MUTEX_WAIT(mutex, true))

#define RWLOCKERS(side)                                                                            \
    LOCKER(pthread_rwlock_##side, (pthread_rwlock_t *lock), (lock),                                \
           REAL(pthread_rwlock_try##side)(lock), RWLOCK_WAIT(lock, false))                         \
    LOCKER(pthread_rwlock_timed##side, (pthread_rwlock_t *lock, const struct timespec *until),     \
           (lock, until), REAL(pthread_rwlock_try##side)(lock), RWLOCK_WAIT(lock, true))           \
    LOCKER(pthread_rwlock_clock##side,                                                             \
           (pthread_rwlock_t *lock, clockid_t clock, const struct timespec *until),                \
           (lock, clock, until), REAL(pthread_rwlock_try##side)(lock), RWLOCK_WAIT(lock, true))
#define RWLOCK_WAIT(lock, timed)                                                                   \
    WAIT_ON(lock, OBJECT_RWLOCK, .value = (lock)->__data.__cur_writer, .flag = (timed))
RWLOCKERS(rdlock)
RWLOCKERS(wrlock)

#define MAKER(name, parameters, arguments, site)                                                   \
    EXPORT int name parameters                                                                     \
    {                                                                                              \
        made_at(object, site);                                                                     \
        return REAL(name) arguments;                                                               \
    }
#define HERE __builtin_return_address(0)
MAKER(pthread_mutex_init, (pthread_mutex_t *object, const pthread_mutexattr_t *how),
      (object, how), HERE)
MAKER(pthread_rwlock_init, (pthread_rwlock_t *object, const pthread_rwlockattr_t *how),
      (object, how), HERE)
MAKER(pthread_cond_init, (pthread_cond_t *object, const pthread_condattr_t *how),
      (object, how), HERE)
MAKER(pthread_barrier_init, (pthread_barrier_t *object, const pthread_barrierattr_t *how, unsigned n),
      (object, how, n), HERE)
MAKER(sem_init, (sem_t *object, int shared, unsigned value), (object, shared, value), HERE)
MAKER(pthread_mutex_destroy, (pthread_mutex_t *object), (object), NULL)
MAKER(pthread_rwlock_destroy, (pthread_rwlock_t *object), (object), NULL)
MAKER(pthread_cond_destroy, (pthread_cond_t *object), (object), NULL)

#define RELEASER(name, type, awaited, for_all)                                                     \
    EXPORT int name(type *object)                  \
    {                                                                                              \
        if (awaited(object))                                                                       \
            release(object, for_all, CALLER);                                                      \
        return REAL(name)(object);                                                                 \
    }
RELEASER(pthread_mutex_unlock, pthread_mutex_t, has_sleepers, false)
RELEASER(pthread_rwlock_unlock, pthread_rwlock_t, unlock_may_wake, false)
RELEASER(pthread_cond_signal, pthread_cond_t, has_waiters, false)
RELEASER(pthread_cond_broadcast, pthread_cond_t, has_waiters, true)
RELEASER(sem_post, sem_t, has_takers, false)

#define CONDITION_WAITER(name, parameters, arguments, timed)                                       \
    EXPORT int name parameters                                                                     \
    {                                                                                              \
        if (has_sleepers(mutex))                                                                   \
            release(mutex, false, CALLER);                                                         \
        return WAITING(WAIT_ON(condition, OBJECT_CONDITION, .other = (uintptr_t)mutex,             \
                               .flag = (timed)), CALLER, REAL(name) arguments);                    \
    }
CONDITION_WAITER(pthread_cond_wait, (pthread_cond_t *condition, pthread_mutex_t *mutex),
                 (condition, mutex), false)
CONDITION_WAITER(pthread_cond_timedwait,
                 (pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *until),
                 (condition, mutex, until), true)
CONDITION_WAITER(pthread_cond_clockwait,
                 (pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                  const struct timespec *until), (condition, mutex, clock, until), true)

/* Looking, unlike trying, leaves the real call to act on a pending cancellation. */
#define SEMAPHORE_WAITER(name, parameters, arguments, timed)                                       \
    EXPORT int name parameters                                                                     \
    {                                                                                              \
        int value = 0;                                                                             \
        const bool noted = sem_getvalue(semaphore, &value) == 0 && value <= 0 &&                   \
            wait_begin(WAIT_ON(semaphore, OBJECT_SEMAPHORE, .flag = (timed)), CALLER);             \
        const int result = REAL(name) arguments;                                                   \
        if (noted)                                                                                 \
            wait_end(result ? errno : 0);                                                          \
        return result;                                                                             \
    }
SEMAPHORE_WAITER(sem_wait, (sem_t *semaphore), (semaphore), false)
SEMAPHORE_WAITER(sem_timedwait, (sem_t *semaphore, const struct timespec *until),
                 (semaphore, until), true)
SEMAPHORE_WAITER(sem_clockwait, (sem_t *semaphore, clockid_t clock, const struct timespec *until),
                 (semaphore, clock, until), true)
// clang-format on

EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    const bool noted = wait_begin(WAIT_ON(barrier, OBJECT_BARRIER, .flag = false), CALLER);
    const int64_t arrived = noted ? log_now() : 0;
    const int result = REAL(pthread_barrier_wait)(barrier);
    /* Only now is it known that this thread came last, and so released the others. */
    if (noted && result == PTHREAD_BARRIER_SERIAL_THREAD)
        log_note(
            (struct note){
                .time = arrived, .type = NOTE_RELEASE, .address = (uintptr_t)barrier, .flag = true},
            CALLER, NULL);
    if (noted)
        wait_end(0);
    return result;
}

/* A spinning thread is running, so its spin is a span and not a wait. */
EXPORT int pthread_spin_lock(pthread_spinlock_t *lock)
{
    for (int spins = 0; spins < QUIET_SPINS; spins++)
        if (REAL(pthread_spin_trylock)(lock) == 0)
            return 0;
    const bool noted = log_note(
        (struct note){
            .type = NOTE_MARK, .kind = WHYWAIT_BEGIN, .address = (uintptr_t)lock, .flag = true},
        NO_CALLER, NULL);
    const int result = REAL(pthread_spin_lock)(lock);
    if (noted)
        log_note((struct note){.type = NOTE_MARK, .kind = WHYWAIT_END}, NO_CALLER, NULL);
    return result;
}

EXPORT whywait_marker whywait_mark_1;
void whywait_mark_1(int mark, const char *name, uint64_t number)
{
    log_text((struct note){.type = NOTE_MARK, .kind = (uint8_t)mark, .address = number},
             name ? name : "");
}
// NOLINTEND(bugprone-macro-parentheses)
