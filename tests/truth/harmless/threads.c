/* Makes more threads than a store can hold, one after another. */
#include <pthread.h>
#include <stdlib.h>

static void *do_nothing(void *unused)
{
    return unused;
}

int main(void)
{
    for (int i = 0; i < 1050000; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, do_nothing, NULL) != 0)
            return EXIT_FAILURE;
        pthread_join(thread, NULL);
    }
}
