/* Solvers meet at a barrier, and one has three times the work. */
#include "example.h"

static pthread_barrier_t step_done;
static bool fixed;

static void *solver(void *number)
{
    for (int step = 0; step < 10; step++) {
        work(fixed ? 20000 : number ? 30000 : 10000);
        pthread_barrier_wait(&step_done); /* planted */
    }
    return NULL;
}

int main(int argc, char **argv)
{
    fixed = is_fixed(argc, argv);
    use_cpus(2);
    pthread_barrier_init(&step_done, NULL, 2);
    run_team("solver", 2, solver);
}
