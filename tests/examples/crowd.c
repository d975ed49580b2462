/* Twelve busy threads on two CPUs. */
#include "example.h"

static int threads;

static void *worker(void *unused)
{
    work(600000 / threads); /* planted */
    return unused;
}

int main(int argc, char **argv)
{
    threads = is_fixed(argc, argv) ? 2 : 12;
    use_cpus(2);
    run_team("worker", threads, worker);
}
