/* What the examples share. Each has one planted problem, which the argument "fixed" repairs. Tests
 * find the line at fault by its comment. */
#ifndef WW_TESTS_EXAMPLE_H
#define WW_TESTS_EXAMPLE_H

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static inline bool is_fixed(int argc, char **argv)
{
    return argc > 1 && strcmp(argv[1], "fixed") == 0;
}

static inline int64_t micros_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* By the thread's own clock, so that it is the same work on any machine under any load. */
APART __attribute__((unused)) static void work(int64_t micros)
{
    const int64_t until = micros_on(CLOCK_THREAD_CPUTIME_ID) + micros;
    do
        for (volatile int i = 0; i < 4000; i++)
            continue;
    while (micros_on(CLOCK_THREAD_CPUTIME_ID) < until);
}

/* Names it NAME, or NAME-number if `number` is not negative. `routine` gets the number. */
__attribute__((always_inline)) static inline pthread_t start(const char *name, intptr_t number,
                                                             void *(*routine)(void *))
{
    pthread_t thread;
    char whole[16];
    if (pthread_create(&thread, NULL, routine, (void *)number) != 0)
        exit(EXIT_FAILURE);
    snprintf(whole, sizeof whole, number < 0 ? "%s" : "%s-%d", name, (int)number);
    pthread_setname_np(thread, whole);
    return thread;
}

static inline void run_team(const char *name, int count, void *(*routine)(void *))
{
    pthread_t threads[256];
    for (int i = 0; i < count; i++)
        threads[i] = start(name, i, routine);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* Keeps to the first `count` of the CPUs allowed, so that results do not depend on the machine. */
static inline void use_cpus(int count)
{
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus) && count-- <= 0)
            CPU_CLR(cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

#endif
