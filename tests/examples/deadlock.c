/* Two transfers take the same two locks in opposite orders. */
#include "example.h"

static struct account {
    long balance;
    pthread_mutex_t lock;
} accounts[2];
static bool fixed;

static void *transfer(void *number)
{
    const int first = !fixed && number;
    work(20000);
    pthread_mutex_lock(&accounts[first].lock);
    usleep(fixed ? 0 : 50000);
    pthread_mutex_lock(&accounts[!first].lock); /* planted */
    accounts[first].balance--;
    pthread_mutex_unlock(&accounts[!first].lock);
    pthread_mutex_unlock(&accounts[first].lock);
    return NULL;
}

int main(int argc, char **argv)
{
    fixed = is_fixed(argc, argv);
    use_cpus(2);
    run_team("transfer", 2, transfer);
}
