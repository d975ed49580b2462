/* Two threads share a spin lock, which each holds far too long. */
#include "example.h"

static pthread_spinlock_t slot_lock;
static bool fixed;

static void *worker(void *unused)
{
    for (int i = 0; i < 40; i++) {
        pthread_spin_lock(&slot_lock); /* planted */
        work(fixed ? 0 : 3000);
        pthread_spin_unlock(&slot_lock);
        work(fixed ? 3200 : 200);
    }
    return unused;
}

int main(int argc, char **argv)
{
    fixed = is_fixed(argc, argv);
    use_cpus(2);
    pthread_spin_init(&slot_lock, 0);
    run_team("worker", 2, worker);
}
