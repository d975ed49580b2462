/* Usage: faulty none|overflow|lock_order. It uses each kind of lock rightly, and then makes the
 * named mistake for a sanitizer to find. */
#include <semaphore.h>

#include "../../examples/example.h"

#define WORKERS 3

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t other_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t all_arrived = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t turn;
static int arrivals, table, turns;

static void *use_locks(void *unused)
{
    pthread_mutex_lock(&lock);
    if (++arrivals == WORKERS)
        pthread_cond_broadcast(&all_arrived);
    while (arrivals < WORKERS)
        pthread_cond_wait(&all_arrived, &lock);
    pthread_mutex_unlock(&lock);
    pthread_rwlock_wrlock(&table_lock);
    table += usleep(1000) + 1;
    pthread_rwlock_unlock(&table_lock);
    pthread_barrier_wait(&barrier);
    sem_wait(&turn);
    turns += usleep(1000) + table;
    sem_post(&turn);
    return unused;
}

static void lock_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
    pthread_mutex_lock(first);
    pthread_mutex_lock(second);
    pthread_mutex_unlock(second);
    pthread_mutex_unlock(first);
}

int main(int argc, char **argv)
{
    pthread_barrier_init(&barrier, NULL, WORKERS);
    sem_init(&turn, 0, 1);
    run_team("worker", WORKERS, use_locks);
    if (argc > 1 && strcmp(argv[1], "lock_order") == 0) {
        lock_both(&lock, &other_lock);
        lock_both(&other_lock, &lock);
    } else if (argc > 1 && strcmp(argv[1], "overflow") == 0) {
        volatile char *bytes = malloc((size_t)turns);
        bytes[turns] = 0;
        free((char *)bytes);
    }
    puts("done");
}
