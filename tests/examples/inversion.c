/* On one CPU, control needs a lock that the lowly logger holds, and comms keeps the logger off the
 * CPU. Priorities are nice values, which need no privilege. */
#include <semaphore.h>
#include <sys/resource.h>

#include "example.h"

static pthread_mutex_t bus_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t held;
static bool fixed;

static void *logger(void *unused)
{
    setpriority(PRIO_PROCESS, (id_t)gettid(), 19);
    pthread_mutex_lock(&bus_lock);
    if (fixed)
        pthread_mutex_unlock(&bus_lock);
    sem_post(&held);
    work(20000);
    if (!fixed)
        pthread_mutex_unlock(&bus_lock);
    return unused;
}

static void *comms(void *unused)
{
    setpriority(PRIO_PROCESS, (id_t)gettid(), 5);
    work(200000);
    return unused;
}

static void *control(void *unused)
{
    pthread_mutex_lock(&bus_lock); /* planted */
    work(1000);
    pthread_mutex_unlock(&bus_lock);
    return unused;
}

int main(int argc, char **argv)
{
    fixed = is_fixed(argc, argv);
    use_cpus(1);
    sem_init(&held, 0, 0);
    start("logger", -1, logger);
    sem_wait(&held);
    const pthread_t busy = start("comms", -1, comms);
    pthread_join(start("control", -1, control), NULL);
    pthread_join(busy, NULL);
}
