#include "watch/worker.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/progress.h"

/* Workers use one part in this many of a CPU. */
#define WORKER_SHARE 5

void worker_start(struct worker *worker, nanos now, void (*work)(void *context), void *context)
{
    worker->is_running = true;
    worker->started_at = now;
    worker->pid = fork();
    if (worker->pid != 0)
        return;
    progress_listen(NULL);
    work(context);
    _exit(0);
}

static nanos nanos_of(struct timeval time)
{
    return time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

bool worker_reap(struct worker *worker, bool wait, struct error *death)
{
    if (!worker->is_running)
        return false;
    int status = 0;
    struct rusage usage = {0};
    if (worker->pid > 0 &&
        TEMP_FAILURE_RETRY(wait4(worker->pid, &status, wait ? 0 : WNOHANG, &usage)) == 0)
        return false;
    worker->cpu_time = nanos_of(usage.ru_utime) + nanos_of(usage.ru_stime);
    worker->is_running = false;
    worker->rested_at = worker->started_at + WORKER_SHARE * worker->cpu_time;
    if (worker->pid < 0)
        error_format(death, "no process could be started to analyse it");
    else if (WIFSIGNALED(status))
        error_format(death, "its analysis was ended by signal %d (%s)", WTERMSIG(status),
                     strsignal(WTERMSIG(status)));
    else if (status != 0)
        error_format(death, "its analysis failed, perhaps for lack of memory");
    return true;
}

void worker_kill(const struct worker *worker)
{
    if (worker->is_running && worker->pid > 0)
        kill(worker->pid, SIGKILL);
}

void *worker_share(size_t size)
{
    void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return mem_check(shared == MAP_FAILED ? NULL : shared);
}

void worker_unshare(void *shared, size_t size)
{
    munmap(shared, size);
}
