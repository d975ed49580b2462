/* The client looks for each answer between short sleeps, where it could wait to be told. */
#include <semaphore.h>

#include "example.h"

static sem_t asked, answered;
static bool fixed;

static void *server(void *unused)
{
    while (sem_wait(&asked) == 0) {
        work(300);
        sem_post(&answered);
    }
    return unused;
}

static void *client(void *unused)
{
    for (int i = 0; i < 150; i++) {
        sem_post(&asked);
        if (fixed)
            sem_wait(&answered);
        while (!fixed && sem_trywait(&answered) != 0)
            usleep(2000); /* planted */
    }
    return unused;
}

int main(int argc, char **argv)
{
    fixed = is_fixed(argc, argv);
    use_cpus(1);
    sem_init(&asked, 0, 0);
    sem_init(&answered, 0, 0);
    start("server", -1, server);
    pthread_join(start("client", -1, client), NULL);
}
