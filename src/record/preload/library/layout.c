#include "record/preload/library/layout.h"

#include <pthread.h>
#include <threads.h>

#include "record/preload/library/real.h"

#define WORDS (sizeof(pthread_rwlock_t) / sizeof(uint32_t))

union specimen {
    uint32_t words[WORDS];
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
    mtx_t c11;
};

struct layout layout;

static struct lock_word first_change(const union specimen *before, const union specimen *after)
{
    for (size_t i = 0; i < WORDS; i++)
        if (before->words[i] != after->words[i])
            return (struct lock_word){true, (uint8_t)i};
    return (struct lock_word){0};
}

/* A tid of 1 also fits a state or a count, so only a single match is believed. */
static struct lock_word only_word_with(const union specimen *lock, int32_t tid)
{
    struct lock_word word = {0};
    int matches = 0;
    for (size_t i = 0; i < WORDS; i++) {
        if (lock->words[i] == (uint32_t)tid) {
            word.index = (uint8_t)i;
            matches++;
        }
    }
    word.found = matches == 1;
    return word;
}

static void make_mutex(union specimen *lock, int type, int sharing)
{
    pthread_mutexattr_t how;
    *lock = (union specimen){0};
    LIBC(pthread_mutexattr_init)(&how);
    LIBC(pthread_mutexattr_settype)(&how, type);
    LIBC(pthread_mutexattr_setpshared)(&how, sharing);
    LIBC(pthread_mutex_init)(&lock->mutex, &how);
}

static void learn_kinds(struct layout *learnt)
{
    static const int TYPES[] = {PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_RECURSIVE,
                                PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_ADAPTIVE_NP};
    union specimen lock;
    make_mutex(&lock, PTHREAD_MUTEX_RECURSIVE, PTHREAD_PROCESS_PRIVATE);
    learnt->kind = first_change(&(union specimen){0}, &lock);
    for (size_t i = 0; i < sizeof TYPES / sizeof *TYPES; i++) {
        make_mutex(&lock, TYPES[i], PTHREAD_PROCESS_SHARED);
        learnt->plain_kinds |= layout_read(&lock, learnt->kind);
    }
}

/* A timed wait for a mutex that we hold ourselves leaves the mark that a sleeper would. */
static void learn_mutex(struct layout *learnt, int32_t tid)
{
    const union specimen unheld = {0};
    union specimen lock = unheld;
    LIBC(pthread_mutex_lock)(&lock.mutex);
    learnt->state = first_change(&unheld, &lock);
    learnt->owner = only_word_with(&lock, tid);
    const uint32_t held = layout_read(&lock, learnt->state);
    if (held == 1)
        LIBC(pthread_mutex_timedlock)(&lock.mutex, &(struct timespec){0});
    learnt->marks_sleepers = held == 1 && layout_read(&lock, learnt->state) == STATE_AWAITED;
    LIBC(pthread_mutex_unlock)(&lock.mutex);
    learnt->state.found &= layout_read(&lock, learnt->state) == 0;
}

static bool c11_is_alike(void)
{
    __typeof__(&mtx_init) make = real_look_up("mtx_init", SCOPE_LIBC);
    __typeof__(&mtx_lock) take = real_look_up("mtx_lock", SCOPE_LIBC);
    __typeof__(&mtx_unlock) give = real_look_up("mtx_unlock", SCOPE_LIBC);
    union specimen c11 = {0};
    union specimen posix;
    if (!make || !take || !give || make(&c11.c11, mtx_recursive) != thrd_success)
        return false;
    make_mutex(&posix, PTHREAD_MUTEX_RECURSIVE, PTHREAD_PROCESS_PRIVATE);
    take(&c11.c11);
    LIBC(pthread_mutex_lock)(&posix.mutex);
    const struct lock_word difference = first_change(&c11, &posix);
    /* musl links the mutexes that a thread holds, so those words differ, and they come last. */
    const bool alike = !difference.found || (difference.index > layout.state.index &&
                                             difference.index > layout.kind.index &&
                                             difference.index > layout.owner.index);
    LIBC(pthread_mutex_unlock)(&posix.mutex);
    give(&c11.c11);
    return alike;
}

static void learn_rwlock(struct layout *learnt, int32_t tid)
{
    union specimen lock = {0};
    LIBC(pthread_rwlock_wrlock)(&lock.rwlock);
    learnt->writer = only_word_with(&lock, tid);
    LIBC(pthread_rwlock_unlock)(&lock.rwlock);
    LIBC(pthread_rwlock_rdlock)(&lock.rwlock);
    const union specimen with_one = lock;
    LIBC(pthread_rwlock_rdlock)(&lock.rwlock);
    learnt->readers = first_change(&with_one, &lock);
    learnt->one_reader = layout_read(&with_one, learnt->readers);
    learnt->readers.found &= layout_read(&lock, learnt->readers) == 2 * learnt->one_reader;
    LIBC(pthread_rwlock_unlock)(&lock.rwlock);
    LIBC(pthread_rwlock_unlock)(&lock.rwlock);
}

static bool is_interposed(const char *name)
{
    return real_look_up(name, SCOPE_NEXT) != real_look_up(name, SCOPE_LIBC);
}

void layout_learn(int32_t own_tid)
{
    static const char *const LOCKERS[] = {
        "pthread_mutex_lock",       "pthread_mutex_trylock", "pthread_mutex_timedlock",
        "pthread_rwlock_rdlock",    "pthread_rwlock_wrlock", "pthread_rwlock_tryrdlock",
        "pthread_rwlock_trywrlock", "pthread_spin_lock",     "mtx_lock"};
    struct layout learnt = {.may_try = true};
    for (size_t i = 0; i < sizeof LOCKERS / sizeof *LOCKERS; i++)
        learnt.may_try &= !is_interposed(LOCKERS[i]);
    learn_kinds(&learnt);
    learn_mutex(&learnt, own_tid);
    learn_rwlock(&learnt, own_tid);
    learnt.may_try &= learnt.kind.found;
    learnt.marks_sleepers &= learnt.kind.found;
    layout = learnt;
    layout.c11_is_alike = c11_is_alike();
}
