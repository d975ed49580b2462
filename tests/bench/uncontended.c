/* Prints the nanoseconds of a lock and unlock that nobody contends, and of a span's two marks. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <whywait.h>

#define TIMES 1000000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_often(void)
{
    for (int i = 0; i < TIMES; i++) {
        pthread_mutex_lock(&lock);
        pthread_mutex_unlock(&lock);
    }
}

static void mark_often(void)
{
    for (volatile int i = 0; i < TIMES; i++) {
        whywait_begin("span");
        whywait_end();
    }
}

static double fastest(void (*task)(void))
{
    double best = 1e9;
    for (int attempt = 0; attempt < 30; attempt++) {
        struct timespec from;
        struct timespec to;
        clock_gettime(CLOCK_MONOTONIC, &from);
        task();
        clock_gettime(CLOCK_MONOTONIC, &to);
        const double each =
            ((double)(to.tv_sec - from.tv_sec) * 1e9 + (double)(to.tv_nsec - from.tv_nsec)) / TIMES;
        best = each < best ? each : best;
    }
    return best;
}

static void *measure(void *marks)
{
    printf("%.2f\n", fastest(marks ? mark_often : lock_often));
    return NULL;
}

/* On a second thread, since glibc skips atomics in a process that has only one. */
int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_create(&thread, NULL, measure, argc > 1 ? argv[1] : NULL);
    pthread_join(thread, NULL);
}
