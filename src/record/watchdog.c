/* A starved thread cannot help itself, so a second one, which always goes first, sleeps on a timer.
 * Each round puts the timer off, so that thread never runs while the recorder keeps up.
 *
 * The recorder is in one of two states:
 * - usual. If its round is late and a buffer is filling up, the watchdog raises it.
 * - raised. It lowers itself when the round is over. The watchdog lowers it if it has used up its
 *   allowance, so that a recorder which can never keep up does not keep a CPU from the program.
 *
 * Only the watchdog raises it, and only the watchdog touches the allowance. The two threads share
 * no lock, since the starved one might be holding it. */
#include "record/watchdog.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "record/allowance.h"
#include "record/scheduling.h"

/* A round is late after this long, and is then looked at this often. */
#define CHECK_EVERY (10 * MILLISECOND)
#define RAISED_TERMS ((struct allowance_terms){.share = 2, .burst = SECOND})

enum rank {
    RANK_RECORDER = 1,
    RANK_WATCHDOG,
};

struct watchdog {
    int32_t recorder;         /* its tid */
    clockid_t recorder_clock; /* of its CPU time */
    struct scheduling usual;
    VEC(struct pollfd) buffers;
    int timer;
    pthread_t thread;
    sem_t is_ready;
    bool goes_first; /* the watchdog's thread does; settled by `is_ready` */
    atomic_bool is_raised, is_stopping;
    struct allowance allowance;
};

static struct timespec timespec_of(nanos time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}

static void set_timer(const struct watchdog *watchdog, nanos first)
{
    const struct itimerspec times = {timespec_of(CHECK_EVERY), timespec_of(first)};
    timerfd_settime(watchdog->timer, TFD_TIMER_ABSTIME, &times, NULL);
}

static void lower(struct watchdog *watchdog)
{
    if (atomic_exchange(&watchdog->is_raised, false))
        scheduling_set(watchdog->recorder, watchdog->usual);
}

static nanos recorder_cpu_time(const struct watchdog *watchdog)
{
    struct timespec time = {0};
    clock_gettime(watchdog->recorder_clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static bool is_any_buffer_filling(const struct watchdog *watchdog)
{
    return poll(watchdog->buffers.items, watchdog->buffers.count, 0) > 0;
}

/* `used` is the recorder's CPU time at the last check. */
static void check(struct watchdog *watchdog, nanos *used)
{
    const nanos now = nanos_now();
    const nanos used_before = *used;
    *used = recorder_cpu_time(watchdog);
    if (watchdog->is_raised)
        allowance_charge(&watchdog->allowance, RAISED_TERMS, now, *used - used_before);
    if (allowance_is_spent(watchdog->allowance, now)) {
        lower(watchdog);
    } else if (is_any_buffer_filling(watchdog)) {
        /* In this order, the flag is never left clear while the priority is raised. */
        scheduling_put_first(watchdog->recorder, RANK_RECORDER);
        watchdog->is_raised = true;
    }
}

static void *watch(void *argument)
{
    struct watchdog *watchdog = argument;
    watchdog->goes_first = scheduling_put_first(0, RANK_WATCHDOG);
    sem_post(&watchdog->is_ready);
    nanos used = 0;
    for (uint64_t expiries; read(watchdog->timer, &expiries, sizeof expiries) > 0;) {
        if (watchdog->is_stopping)
            break;
        check(watchdog, &used);
    }
    return NULL;
}

/* Signals are for the recorder's thread, so this one starts with all of them blocked. */
static bool start_thread(struct watchdog *watchdog)
{
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    const bool has_started = pthread_create(&watchdog->thread, NULL, watch, watchdog) == 0;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (has_started)
        TEMP_FAILURE_RETRY(sem_wait(&watchdog->is_ready));
    return has_started;
}

static void free_watchdog(struct watchdog *watchdog)
{
    if (watchdog->timer >= 0)
        close(watchdog->timer);
    sem_destroy(&watchdog->is_ready);
    VEC_FREE(&watchdog->buffers);
    free(watchdog);
}

struct watchdog *watchdog_start(const struct ids *buffers)
{
    struct scheduling usual;
    if (!buffers->count || !scheduling_get_ordinary(&usual))
        return NULL;
    struct watchdog *watchdog = mem_alloc(1, sizeof *watchdog);
    watchdog->recorder = gettid();
    watchdog->usual = usual;
    watchdog->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    pthread_getcpuclockid(pthread_self(), &watchdog->recorder_clock);
    sem_init(&watchdog->is_ready, 0, 0);
    VEC_EACH (fd, buffers)
        VEC_PUSH(&watchdog->buffers, (struct pollfd){.fd = *fd, .events = POLLIN});
    if (watchdog->timer < 0 || !start_thread(watchdog)) {
        free_watchdog(watchdog);
        return NULL;
    }
    if (!watchdog->goes_first) {
        watchdog_stop(watchdog);
        return NULL;
    }
    watchdog_expect_round(watchdog, nanos_now());
    return watchdog;
}

void watchdog_expect_round(struct watchdog *watchdog, nanos due)
{
    if (!watchdog)
        return;
    set_timer(watchdog, due + CHECK_EVERY);
    lower(watchdog);
}

void watchdog_stop(struct watchdog *watchdog)
{
    if (!watchdog)
        return;
    watchdog->is_stopping = true;
    set_timer(watchdog, nanos_now());
    pthread_join(watchdog->thread, NULL);
    lower(watchdog);
    free_watchdog(watchdog);
}
