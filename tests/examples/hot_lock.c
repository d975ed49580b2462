/* Two tellers do most of their work under one lock. Reporters wait far longer, on a harmless one.
 */
#include "example.h"

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t stats_lock = PTHREAD_MUTEX_INITIALIZER;
static bool fixed;

APART static void post_entry(void)
{
    pthread_mutex_lock(&ledger_lock); /* planted */
    work(fixed ? 0 : 4000);
    pthread_mutex_unlock(&ledger_lock); /* released */
    work(fixed ? 5000 : 1000);
}

static void *teller(void *unused)
{
    for (int i = 0; i < 40; i++)
        post_entry();
    return unused;
}

static void *reporter(void *unused)
{
    for (int i = 0; i < 1000; i++) {
        pthread_mutex_lock(&stats_lock);
        usleep(20000);
        pthread_mutex_unlock(&stats_lock);
        usleep(1000);
    }
    return unused;
}

int main(int argc, char **argv)
{
    fixed = is_fixed(argc, argv);
    use_cpus(2);
    for (int i = 0; i < 4; i++)
        start("reporter", i, reporter); /* created */
    run_team("teller", 2, teller);
}
