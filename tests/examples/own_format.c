/* A game loop that writes whywait's own format with printf, and needs nothing from the kernel:
 *
 *     own_format > frames.txt && whywait frames.txt
 */
#include <semaphore.h>

#include "example.h"

#define SAY(format, ...)                                                                           \
    printf("%lldus " format "\n", (long long)micros_on(CLOCK_MONOTONIC), __VA_ARGS__)

static sem_t frame_ready, frame_drawn;

static void *render(void *unused)
{
    for (int frame = 0; frame < 30; frame++) {
        SAY("block render frame_ready site=%s:%d:%s", __FILE__, __LINE__, __func__);
        sem_wait(&frame_ready);
        SAY("run %s", "render");
        work(frame == 20 ? 60000 : 1000);
        SAY("wake main by=render site=%s:%d:%s", __FILE__, __LINE__, __func__);
        sem_post(&frame_drawn);
    }
    SAY("exit %s", "render");
    return unused;
}

int main(void)
{
    puts("whywait-events 1\ncpus 2\nthread main process=game\nthread render process=game");
    puts("object frame_ready kind=semaphore\nobject frame_drawn kind=semaphore");
    sem_init(&frame_ready, 0, 0);
    sem_init(&frame_drawn, 0, 0);
    SAY("run %s", "main");
    SAY("start render by=%s", "main");
    const pthread_t renderer = start("render", -1, render);
    for (int frame = 0; frame < 30; frame++) {
        SAY("begin main \"%s\"", "frame");
        work(2000);
        SAY("wake render by=%s", "main");
        SAY("block main frame_drawn site=%s:%d:%s", __FILE__, __LINE__, __func__);
        sem_post(&frame_ready);
        sem_wait(&frame_drawn);
        SAY("run %s", "main");
        SAY("end %s", "main");
    }
    pthread_join(renderer, NULL);
    SAY("exit %s", "main");
}
