/* Each task is so small that handing it over costs more than doing it. */
#include <semaphore.h>

#include "example.h"

#define TASKS 10000

static sem_t task_ready, task_done;
static int batch;

static void *worker(void *unused)
{
    while (sem_wait(&task_ready) == 0) {
        for (volatile int i = 0; i < 500 * batch; i++)
            continue;
        sem_post(&task_done);
    }
    return unused;
}

int main(int argc, char **argv)
{
    batch = is_fixed(argc, argv) ? TASKS / 4 : 1;
    use_cpus(2);
    sem_init(&task_ready, 0, 0);
    sem_init(&task_done, 0, 0);
    start("worker", -1, worker);
    for (int done = 0; done < TASKS; done += batch) {
        sem_post(&task_ready);
        sem_wait(&task_done); /* planted */
    }
}
