/* Two threads pass a token as fast as they can. Planted: main takes it once and keeps it for
 * 400 ms, a stall among tens of thousands of short waits at the same place. */
#include <semaphore.h>

#include "example.h"

static sem_t turns[2];

static void *pass_token(void *argument)
{
    const intptr_t number = (intptr_t)argument;
    for (;;) {
        sem_wait(&turns[number]);
        sem_post(&turns[!number]);
    }
    return NULL;
}

int main(void)
{
    sem_init(&turns[0], 0, 1);
    sem_init(&turns[1], 0, 0);
    start("passer", 0, pass_token);
    start("passer", 1, pass_token);
    sleep(3);
    sem_wait(&turns[0]);
    usleep(400000); /* planted */
    sem_post(&turns[0]);
    usleep(300000);
    return 0;
}
