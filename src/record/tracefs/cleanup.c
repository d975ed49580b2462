/* The recorder holds a lock, and the cleaning process waits for it. The kernel releases the lock
 * however the recorder dies. A pipe would not do, since the recorder's forked workers hold it open.
 *
 * Whatever kills the recorder must not kill that process too. So it is not the recorder's child, it
 * has a session and a name of its own, it blocks every signal that it can, and the OOM killer
 * spares it. If it is killed all the same, the next recording removes the instances. */
#include "record/tracefs/cleanup.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <tracefs.h>
#include <unistd.h>

#include "record/detached.h"
#include "record/proc/proc.h"

#define PROCESS_NAME "tracefs-cleanup"
/* An instance cannot be removed while a worker of the dead recorder still has its files open. */
#define REMOVAL_TRIES 600
#define REMOVAL_PAUSE_US 100000

/* A pid may be used again, but not with the same start time. */
struct owner {
    int32_t pid;
    unsigned long long start_time;
};

/* One look through the instances. */
struct sweep {
    int32_t dead_pid; /* of a process that is known to have died, though it may still be listed */
    bool is_any_left;
};

struct label cleanup_instance_name(const char *suffix)
{
    struct proc_text stat;
    proc_read(&stat, "/proc/self/stat");
    const unsigned long long start_time = proc_stat_start_time(&stat);
    return label("whywait-%d-%llx%s", getpid(), start_time, suffix);
}

static bool is_dead(struct owner owner)
{
    struct proc_text stat;
    proc_read(&stat, "/proc/%d/stat", owner.pid);
    const bool is_same = proc_stat_start_time(&stat) == owner.start_time;
    return !is_same || *proc_stat_field(&stat, STAT_STATE) == 'Z';
}

/* Returns whether it is gone. If it must stay for now, at least its events are disabled. */
static bool remove_instance(const char *name)
{
    struct tracefs_instance *instance = tracefs_instance_alloc(NULL, name);
    const bool is_gone = !instance || tracefs_instance_destroy(instance) == 0;
    if (!is_gone)
        tracefs_instance_file_write(instance, "events/enable", "0");
    tracefs_instance_free(instance);
    return is_gone;
}

static int remove_if_abandoned(const char *name, void *context)
{
    struct sweep *sweep = context;
    struct owner owner;
    if (sscanf(name, "whywait-%d-%llx", &owner.pid, &owner.start_time) != 2)
        return 0;
    const bool is_awaited = owner.pid == sweep->dead_pid;
    if (is_awaited || is_dead(owner))
        sweep->is_any_left |= !remove_instance(name) && is_awaited;
    return 0;
}

void cleanup_remove_abandoned(void)
{
    tracefs_instances_walk(remove_if_abandoned, &(struct sweep){0});
}

static void escape_oom_killer(void)
{
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (!score)
        return;
    fputs("-1000", score);
    fclose(score);
}

_Noreturn static void clean_up_after(pid_t recorder, int lock)
{
    while (lockf(lock, F_LOCK, 0) != 0)
        if (errno != EINTR)
            _exit(EXIT_FAILURE);
    char cancelled = 0;
    if (pread(lock, &cancelled, 1, 0) == 1)
        _exit(EXIT_SUCCESS);
    for (int try = 0; try < REMOVAL_TRIES; try++) {
        struct sweep sweep = {.dead_pid = recorder};
        tracefs_instances_walk(remove_if_abandoned, &sweep);
        if (!sweep.is_any_left)
            break;
        usleep(REMOVAL_PAUSE_US);
    }
    _exit(EXIT_SUCCESS);
}

/* Runs in a child that only passes all this on to its own. Its exit status is an error number. */
_Noreturn static void start_detached(pid_t recorder, int mount, int lock)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    escape_oom_killer();
    if (!detached_prepare(PROCESS_NAME, mount, lock))
        _exit(errno);
    const pid_t cleaner = fork();
    if (cleaner == 0)
        clean_up_after(recorder, lock);
    _exit(cleaner < 0 ? errno : 0);
}

/* Returns an error number, or 0. */
static int start_cleaner(int mount, int lock)
{
    const pid_t recorder = getpid();
    if (lockf(lock, F_LOCK, 0) != 0)
        return errno;
    const pid_t child = fork();
    if (child == 0)
        start_detached(recorder, mount, lock);
    int status = 0;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return errno;
    return WIFEXITED(status) ? WEXITSTATUS(status) : ECHILD;
}

int cleanup_arrange(int mount)
{
    const int lock = memfd_create(PROCESS_NAME, MFD_CLOEXEC);
    const int error_number = lock < 0 ? errno : start_cleaner(mount, lock);
    if (!error_number)
        return lock;
    if (lock >= 0)
        close(lock);
    errno = error_number;
    return -1;
}

/* Should the file not grow, the other process only looks for instances that are gone. */
void cleanup_cancel(int arrangement)
{
    (void)!ftruncate(arrangement, 1);
    close(arrangement);
}
