#include "record/preload/library/threads.h"

#include <errno.h>
#include <threads.h>

#include "record/preload/library/objects.h"

/* A thread that is made while this many others have yet to start goes unannounced. */
#define BIRTHS_MAX 1024
#define THREAD_NAME_BYTES 15
/* The C library's record of a thread, at the top of its stack, is smaller than this. */
#define THREAD_RECORD_BYTES 4096
/* Enough for the C library's frames that start a thread. */
#define STARTER_BYTES 256

/* What a new thread needs from its creator. It is not allocated, because a thread's first use of
 * malloc or free maps an arena, which the program alone might never have done. */
struct birth {
    _Atomic bool taken;
    uint32_t serial;
    int32_t creator;
    size_t stack_bytes;
    union {
        void *(*posix)(void *);
        thrd_start_t c11;
    } routine;
    void *argument;
};

static struct birth births[BIRTHS_MAX];
static _Atomic uint32_t birth_count;
static pthread_key_t end_key;

static void end_thread(void *unused)
{
    (void)unused;
    log_end_thread();
    log_note(&(struct note){.type = NOTE_THREAD_END, .release.address = LIBC(pthread_self)()}, NULL,
             NULL);
}

bool threads_start(void)
{
    return LIBC(pthread_key_create)(&end_key, end_thread) == 0;
}

void threads_note_name(int32_t tid, const char *name)
{
    log_text(&(struct note){.type = NOTE_NAME, .named_tid = tid}, name, THREAD_NAME_BYTES);
}

static size_t stack_bytes_of(const pthread_attr_t *how)
{
    pthread_attr_t usual;
    size_t bytes = 0;
    if (!how)
        LIBC(pthread_attr_init)(&usual);
    LIBC(pthread_attr_getstacksize)(how ? how : &usual, &bytes);
    return bytes;
}

/* NULL if the new thread is to go unannounced. */
static struct birth *prepare_birth(const pthread_attr_t *how, void *argument,
                                   const struct caller *caller)
{
    for (int attempt = 0; attempt < BIRTHS_MAX && log_is_on(); attempt++) {
        const uint32_t serial = birth_count++;
        struct birth *birth = &births[serial % BIRTHS_MAX];
        if (atomic_exchange(&birth->taken, true))
            continue;
        birth->serial = serial;
        birth->creator = log_own_tid();
        birth->stack_bytes = stack_bytes_of(how);
        birth->argument = argument;
        log_note(&(struct note){.type = NOTE_CREATE, .thread = {serial, birth->creator}}, caller,
                 NULL);
        return birth;
    }
    return NULL;
}

/* A stack's size may include the thread's record and its thread-local storage, which lie above the
 * first frame. So the lower bound is measured from the record, and errs on the safe side. */
__attribute__((noinline)) static void begin_thread(struct birth *birth, uintptr_t first_frame)
{
    const uintptr_t record = LIBC(pthread_self)();
    const uintptr_t rest_of_page = -first_frame % SMALLEST_PAGE;
    if (record - first_frame < birth->stack_bytes)
        stack_set_bounds(record + THREAD_RECORD_BYTES - birth->stack_bytes,
                         first_frame +
                             (rest_of_page < STARTER_BYTES ? rest_of_page : STARTER_BYTES));
    struct note note = {.type = NOTE_THREAD, .thread = {birth->serial, birth->creator}};
    birth->taken = false;
    LIBC(pthread_setspecific)(end_key, births);
    log_note(&note, NULL, NULL);
}

/* These two end in a jump, so they leave nothing on the thread's stack. */
static void *run_posix(void *context)
{
    struct birth *birth = context;
    void *(*routine)(void *) = birth->routine.posix;
    void *argument = birth->argument;
    begin_thread(birth, (uintptr_t)__builtin_dwarf_cfa());
    return routine(argument);
}

static int run_c11(void *context)
{
    struct birth *birth = context;
    const thrd_start_t routine = birth->routine.c11;
    void *argument = birth->argument;
    begin_thread(birth, (uintptr_t)__builtin_dwarf_cfa());
    return routine(argument);
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *how, void *(*routine)(void *),
                          void *argument)
{
    struct birth *birth = prepare_birth(how, argument, CALLER);
    if (!birth)
        return REAL(pthread_create)(thread, how, routine, argument);
    birth->routine.posix = routine;
    const int error = REAL(pthread_create)(thread, how, run_posix, birth);
    if (error)
        birth->taken = false;
    return error;
}

EXPORT int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
    struct birth *birth = prepare_birth(NULL, argument, CALLER);
    if (!birth)
        return REAL(thrd_create)(thread, routine, argument);
    birth->routine.c11 = routine;
    const int result = REAL(thrd_create)(thread, run_c11, birth);
    if (result != thrd_success)
        birth->taken = false;
    return result;
}

EXPORT int pthread_setname_np(pthread_t thread, const char *name)
{
    const int32_t tid = log_is_on() ? log_tid_of(thread) : 0;
    const int error = REAL(pthread_setname_np)(thread, name);
    if (tid && !error)
        threads_note_name(tid, name);
    return error;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parameter lists
// clang-format off
#define JOINER(name, parameters, arguments, is_timed, error_of)                                    \
    EXPORT int name parameters                                                                     \
    {                                                                                              \
        return WAITING(WAIT_ON((const char *)thread, OBJECT_JOIN, .timed = (is_timed)), CALLER,    \
                       error_of, REAL(name) arguments);                                            \
    }
JOINER(pthread_join, (pthread_t thread, void **value), (thread, value), false, AS_RETURNED)
JOINER(pthread_timedjoin_np, (pthread_t thread, void **value, const struct timespec *until),
       (thread, value, until), true, AS_RETURNED)
JOINER(pthread_clockjoin_np,
       (pthread_t thread, void **value, clockid_t clock, const struct timespec *until),
       (thread, value, clock, until), true, AS_RETURNED)
JOINER(thrd_join, (thrd_t thread, int *value), (thread, value), false, FROM_C11)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)
