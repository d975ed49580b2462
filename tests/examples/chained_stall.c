/* The collector needs a lock every 2 ms. The saver holds it while it asks a device, through a pipe,
 * and the device's driver waits out two time-outs before it answers. */
#include <poll.h>

#include "example.h"

static pthread_mutex_t buffer_lock = PTHREAD_MUTEX_INITIALIZER;
static int requests[2], replies[2];
static bool fixed;

static void *serial(void *unused)
{
    char byte = 0;
    while (read(requests[0], &byte, 1) == 1) {
        for (int attempt = 0; attempt < (fixed ? 0 : 2); attempt++)
            poll(&(struct pollfd){requests[0], POLLIN, 0}, 1, 100); /* cause */
        if (write(replies[1], &byte, 1) != 1)
            break;
    }
    return unused;
}

static void *saver(void *unused)
{
    char byte = 0;
    usleep(100000);
    pthread_mutex_lock(&buffer_lock);
    if (write(requests[1], &byte, 1) != 1 || read(replies[0], &byte, 1) != 1)
        abort();
    pthread_mutex_unlock(&buffer_lock);
    return unused;
}

static void *collector(void *unused)
{
    for (int i = 0; i < 100; i++) {
        pthread_mutex_lock(&buffer_lock); /* planted */
        work(250);
        pthread_mutex_unlock(&buffer_lock);
        usleep(2000);
    }
    return unused;
}

int main(int argc, char **argv)
{
    fixed = is_fixed(argc, argv);
    if (pipe(requests) != 0 || pipe(replies) != 0)
        return EXIT_FAILURE;
    start("serial", -1, serial);
    start("saver", -1, saver);
    pthread_join(start("collector", -1, collector), NULL);
}
