/* Usage: handoff ROUNDS TOKENS. 64 threads pass tokens round a ring of semaphores, and do nothing
 * else. */
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>

#define THREADS 64

static sem_t turns[THREADS];
static long rounds;

static void *pass(void *argument)
{
    const intptr_t self = (intptr_t)argument;
    for (long i = 0; i < rounds; i++) {
        sem_wait(&turns[self]);
        sem_post(&turns[(self + 1) % THREADS]);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    rounds = argc > 1 ? atol(argv[1]) : 1000;
    const long tokens = argc > 2 ? atol(argv[2]) : 4;
    for (intptr_t i = 0; i < THREADS; i++)
        sem_init(&turns[i], 0, i % (THREADS / tokens) == 0);
    for (intptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, pass, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}
