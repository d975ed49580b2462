/* What threads wait on for each other's progress: conditions, semaphores and barriers. */
#include <errno.h>
#include <semaphore.h>
#include <threads.h>

#include "record/preload/library/objects.h"

/* Looking, unlike trying, leaves the real call to act on a pending cancellation. */
static bool may_block(sem_t *semaphore)
{
    int value = 0;
    return log_is_on() && LIBC(sem_getvalue)(semaphore, &value) == 0 && value <= 0;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parameter lists
// clang-format off
#define CONDITION_WAITER(name, parameters, arguments, awaited, is_timed, error_of)                 \
    EXPORT int name parameters                                                                     \
    {                                                                                              \
        const struct caller *caller = CALLER;                                                      \
        if (awaited(mutex))                                                                        \
            note_release(mutex, false, caller);                                                    \
        return WAITING(WAIT_ON(condition, OBJECT_CONDITION, .partner = (uintptr_t)mutex,           \
                               .timed = (is_timed)), caller, error_of, REAL(name) arguments);      \
    }
CONDITION_WAITER(pthread_cond_wait, (pthread_cond_t *condition, pthread_mutex_t *mutex),
                 (condition, mutex), mutex_is_awaited, false, AS_RETURNED)
CONDITION_WAITER(pthread_cond_timedwait,
                 (pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *until),
                 (condition, mutex, until), mutex_is_awaited, true, AS_RETURNED)
CONDITION_WAITER(pthread_cond_clockwait,
                 (pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                  const struct timespec *until),
                 (condition, mutex, clock, until), mutex_is_awaited, true, AS_RETURNED)
CONDITION_WAITER(cnd_wait, (cnd_t *condition, mtx_t *mutex), (condition, mutex), c11_is_awaited,
                 false, FROM_C11)
CONDITION_WAITER(cnd_timedwait, (cnd_t *condition, mtx_t *mutex, const struct timespec *until),
                 (condition, mutex, until), c11_is_awaited, true, FROM_C11)

#define SEMAPHORE_WAITER(name, parameters, arguments, is_timed)                                    \
    EXPORT int name parameters                                                                     \
    {                                                                                              \
        if (!may_block(semaphore))                                                                 \
            return REAL(name) arguments;                                                           \
        return WAITING(WAIT_ON(semaphore, OBJECT_SEMAPHORE, .timed = (is_timed)), CALLER,          \
                       FROM_ERRNO, REAL(name) arguments);                                          \
    }
SEMAPHORE_WAITER(sem_wait, (sem_t *semaphore), (semaphore), false)
SEMAPHORE_WAITER(sem_timedwait, (sem_t *semaphore, const struct timespec *until),
                 (semaphore, until), true)
SEMAPHORE_WAITER(sem_clockwait, (sem_t *semaphore, clockid_t clock, const struct timespec *until),
                 (semaphore, clock, until), true)

RELEASER(pthread_cond_signal, pthread_cond_t, is_awaited, false)
RELEASER(pthread_cond_broadcast, pthread_cond_t, is_awaited, true)
RELEASER(cnd_signal, cnd_t, is_awaited, false)
RELEASER(cnd_broadcast, cnd_t, is_awaited, true)
RELEASER(sem_post, sem_t, is_awaited, false)

MAKER(pthread_cond_init, (pthread_cond_t *object, const pthread_condattr_t *how), (object, how))
MAKER(cnd_init, (cnd_t *object), (object))
MAKER(sem_init, (sem_t *object, int shared, unsigned value), (object, shared, value))
MAKER(pthread_barrier_init,
      (pthread_barrier_t *object, const pthread_barrierattr_t *how, unsigned count),
      (object, how, count))
DESTROYER(int, pthread_cond_destroy, pthread_cond_t)
DESTROYER(void, cnd_destroy, cnd_t)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    const struct caller *caller = CALLER;
    struct note *wait = WAIT_ON(barrier, OBJECT_BARRIER, .timed = false);
    const bool noted = wait_begin(wait, caller);
    const int result = REAL(pthread_barrier_wait)(barrier);
    /* Only now is it known that this thread came last, and so released the others. */
    if (noted && result == PTHREAD_BARRIER_SERIAL_THREAD)
        log_note(&(struct note){.time = wait->time + 1,
                                .type = NOTE_RELEASE,
                                .release = {(uintptr_t)barrier, true}},
                 caller, NULL);
    if (noted)
        wait_end(wait, 0);
    return result;
}
