/* Usage: features NAME. Things that a recorder must get right, one at a time. */
#include <dlfcn.h>
#include <signal.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <whywait.h>

#include "example.h"

static pthread_mutex_t *lock;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t arrived = PTHREAD_COND_INITIALIZER;
static pthread_spinlock_t tiny_lock;

APART static void make_lock(void)
{
    lock = malloc(sizeof *lock);
    pthread_mutex_init(lock, NULL); /* made */
    __asm__ volatile("");
}

static void *contend(void *unused)
{
    for (int i = 0; i < 5; i++) {
        pthread_mutex_lock(lock);
        usleep(5000);
        pthread_mutex_unlock(lock);
        usleep(500);
    }
    return unused;
}

static void heap(void)
{
    run_team("rival", 2, contend);
}

static void *use_each(void *unused)
{
    pthread_rwlock_rdlock(&table_lock);
    pthread_rwlock_unlock(&table_lock);
    pthread_mutex_lock(lock);
    pthread_cond_wait(&arrived, lock); // NOLINT(bugprone-spuriously-wake-up-functions)
    pthread_mutex_unlock(lock);
    pthread_spin_lock(&tiny_lock);
    return unused;
}

static void kinds(void)
{
    pthread_spin_init(&tiny_lock, 0);
    pthread_spin_lock(&tiny_lock);
    pthread_rwlock_wrlock(&table_lock);
    const pthread_t user = start("user", -1, use_each);
    usleep(40000);
    pthread_rwlock_unlock(&table_lock);
    usleep(40000);
    pthread_mutex_lock(lock);
    pthread_cond_signal(&arrived);
    usleep(40000);
    pthread_mutex_unlock(lock);
    usleep(40000);
    pthread_spin_unlock(&tiny_lock);
    pthread_join(user, NULL);
}

/* As the JVM does: each thread sleeps on a condition of its own. */
static void *park(void *unused)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t own;
    struct timespec until;
    pthread_cond_init(&own, NULL);
    clock_gettime(CLOCK_MONOTONIC, &until);
    until = (struct timespec){until.tv_sec + (until.tv_nsec + 50000000) / 1000000000,
                              (until.tv_nsec + 50000000) % 1000000000};
    pthread_mutex_lock(&mutex);
    pthread_cond_clockwait(&own, &mutex, CLOCK_MONOTONIC, &until);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void parked(void)
{
    run_team("parker", 3, park);
}

static void *forget(void *unused)
{
    pthread_mutex_lock(lock);
    return unused;
}

static void orphan(void)
{
    run_team("forgetter", 1, forget);
    pthread_mutex_lock(lock);
}

static void ticks(void)
{
    const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    uint64_t expired = 0;
    timerfd_settime(timer, 0, &(struct itimerspec){{0, 5000000}, {0, 5000000}}, NULL);
    for (int i = 0; i < 40 && read(timer, &expired, sizeof expired) > 0; i++)
        work(i == 20 ? 60000 : 300);
}

static void spans(void)
{
    whywait_name(lock, "cache lock");
    whywait_async_begin("upload", 7);
    for (int i = 0; i < 3; i++) {
        whywait_counter("depth", i);
        whywait_begin("request");
        whywait_begin("parse");
        usleep(10000);
        whywait_end();
        usleep(10000);
        whywait_end();
    }
    heap();
    whywait_async_end("upload", 7);
}

static void survive(void)
{
    dlopen("libm.so.6", RTLD_NOW);
    if (fork() == 0) {
        heap();
        _exit(0);
    }
    wait(NULL);
    heap();
    raise(SIGKILL);
}

/* A malloc that locks, as replacements do. */
static pthread_mutex_t malloc_lock = PTHREAD_MUTEX_INITIALIZER;
void *__libc_malloc(size_t size);
void *malloc(size_t size)
{
    pthread_mutex_lock(&malloc_lock);
    void *memory = __libc_malloc(size);
    pthread_mutex_unlock(&malloc_lock);
    return memory;
}

static void serve(void)
{
    for (;;)
        heap();
}

/* Quick cycles, and now and then a slow one, each slower than the last. */
static void hiccups(void)
{
    for (int round = 1; round <= 2; round++) {
        for (int i = 0; i < 650; i++) {
            work(i == 50 ? 80000 * round : 100);
            usleep(2000);
        }
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } FEATURES[] = {{"heap", heap},       {"kinds", kinds},   {"spans", spans},
                    {"survive", survive}, {"serve", serve},   {"hiccups", hiccups},
                    {"parked", parked},   {"orphan", orphan}, {"ticks", ticks}};
    make_lock();
    for (size_t i = 0; argc > 1 && i < sizeof FEATURES / sizeof *FEATURES; i++)
        if (strcmp(argv[1], FEATURES[i].name) == 0)
            FEATURES[i].run();
}
