/* One thread prepares everything before two can share the rest. "faster" prepares four times as
 * fast. */
#include "example.h"

static bool fixed;

APART static void prepare(int64_t micros)
{
    work(micros); /* planted */
    __asm__ volatile("");
}

static void *worker(void *unused)
{
    prepare(fixed ? 100000 : 0);
    work(100000);
    return unused;
}

int main(int argc, char **argv)
{
    fixed = is_fixed(argc, argv);
    use_cpus(2);
    prepare(fixed ? 0 : argc > 1 ? 50000 : 200000);
    run_team("worker", 2, worker);
}
