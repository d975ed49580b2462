#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/preload/objects.h"

struct birth {
    void *(*routine)(void *);
    void *argument;
    int32_t creator;
    uint32_t depth;
    uint64_t stack[NOTE_FRAMES];
};

static void *run(void *argument)
{
    struct birth *birth = argument;
    void *(*routine)(void *) = birth->routine;
    argument = birth->argument;
    log_thread_start(birth->creator, birth->stack, birth->depth);
    free(birth);
    return routine(argument);
}

/* This one may allocate, because the real one does. */
EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *how, void *(*routine)(void *),
                          void *argument)
{
    struct birth *birth = log_is_on() ? malloc(sizeof *birth) : NULL;
    if (!birth)
        return REAL(pthread_create)(thread, how, routine, argument);
    uint8_t slot = 0;
    const struct known_stack *stack = stack_of(CALLER, &slot);
    *birth = (struct birth){routine, argument, gettid(), stack->depth, {0}};
    memcpy(birth->stack, stack->addresses, sizeof birth->stack);
    const int error = REAL(pthread_create)(thread, how, run, birth);
    if (error)
        free(birth);
    return error;
}

EXPORT int pthread_join(pthread_t thread, void **result)
{
    const struct note wait = {.address = (uintptr_t)thread, .size = 1, .kind = OBJECT_JOIN};
    return WAITING(wait, CALLER, REAL(pthread_join)(thread, result));
}
