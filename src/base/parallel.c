#include "base/parallel.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "base/mem.h"
#include "base/nanos.h"
#include "base/progress.h"

#define JOIN_PATIENCE (10 * MILLISECOND)

struct team {
    const char *stage;
    size_t items;
    parallel_worker *run;
    void *context;
    atomic_size_t next_job, next_worker;
};

/* The threads at work in all runs together, but for the first. One run inside another takes only
 * the CPUs that are left. */
static atomic_int busy_helpers;

size_t parallel_width(void)
{
    const char *chosen = getenv("WHYWAIT_THREADS");
    cpu_set_t cpus;
    const long count = chosen                                          ? strtol(chosen, NULL, 10)
                       : sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus)
                                                                       : PARALLEL_MAX;
    return (size_t)CLAMP(count, 1, PARALLEL_MAX);
}

bool parallel_start(pthread_t *thread, void *(*routine)(void *), void *argument)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started = pthread_create(thread, NULL, routine, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

static bool report(const struct team *team, size_t done)
{
    return team->stage ? progress_step(team->stage, done, team->items) : progress_repeat();
}

static bool run_next(struct team *team, size_t worker)
{
    const size_t item = team->next_job++;
    if (item >= team->items || !report(team, item))
        return false;
    team->run(team->context, item, worker);
    return true;
}

static void *help(void *argument)
{
    struct team *team = argument;
    const size_t worker = ++team->next_worker;
    while (run_next(team, worker))
        continue;
    busy_helpers--;
    return NULL;
}

static bool start_helper(pthread_t *helper, struct team *team, size_t width)
{
    const bool started = ++busy_helpers < (int)width && parallel_start(helper, help, team);
    busy_helpers -= !started;
    return started;
}

/* Only this thread reports progress and hears of a cancellation, so it goes on doing that. */
static void join(pthread_t helper, const struct team *team, size_t unfinished)
{
    for (;;) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += (until.tv_nsec + JOIN_PATIENCE) / SECOND;
        until.tv_nsec = (until.tv_nsec + JOIN_PATIENCE) % SECOND;
        if (pthread_timedjoin_np(helper, NULL, &until) != ETIMEDOUT)
            return;
        report(team, team->items - unfinished);
    }
}

void parallel_run(const char *stage, size_t items, parallel_worker *run, void *context)
{
    struct team team = {stage, items, run, context, 0, 0};
    pthread_t helpers[PARALLEL_MAX];
    const size_t width = parallel_width();
    size_t count = 0;
    /* Another run may free a CPU at any time, so helpers are sought before each item. One that is
     * soon done keeps its place here until it is joined. */
    do {
        while (count + 1 < width && count + 1 < items && team.next_job + 1 < items &&
               start_helper(&helpers[count], &team, width))
            count++;
    } while (run_next(&team, 0));
    busy_helpers--; /* this thread only waits now */
    for (; count; count--)
        join(helpers[count - 1], &team, count);
    busy_helpers++;
}
