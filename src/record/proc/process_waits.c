#include "record/proc/process_waits.h"

#include <string.h>
#include <unistd.h>

#include "record/proc/cgroups.h"
#include "record/proc/command_lines.h"
#include "record/proc/proc.h"

/* Totals since the task began. */
struct task_reading {
    nanos running, for_cpu;
    nanos throttled; /* of its cgroup; kept with a process's first thread */
    bool in_disk_sleep;
};

static bool read_task(int32_t pid, int32_t tid, struct task_reading *reading)
{
    struct proc_text file;
    char *rest = NULL;
    *reading = (struct task_reading){0};
    if (!proc_read(&file, "/proc/%d/task/%d/stat", pid, tid) || proc_stat_is_kernel_thread(&file))
        return false;
    reading->in_disk_sleep = *proc_stat_field(&file, STAT_STATE) == 'D';
    proc_read(&file, "/proc/%d/task/%d/schedstat", pid, tid);
    reading->running = strtoll(file.text, &rest, 10);
    reading->for_cpu = strtoll(rest, NULL, 10);
    return true;
}

/* The words that are left out are numbered afresh for each process, so that a row stays the same.
 */
static struct label command_of(int32_t pid, bool keeps_arguments)
{
    struct names names = {0};
    struct command_lines lines = {&names, .keeps_all = keeps_arguments};
    struct label command =
        label("%s", names_text(&names, command_lines_read(&lines, pid).arguments));
    command_lines_free(&lines);
    names_free(&names);
    struct proc_text name;
    if (!*command.text && proc_read(&name, "/proc/%d/comm", pid))
        command = label("%.*s", (int)name.length - 1, name.text);
    for (char *line_end; (line_end = strchr(command.text, '\n'));)
        *line_end = ' ';
    return command;
}

static const struct task_reading *reading_of(const struct process_waits *waits, int32_t tid)
{
    const uint32_t number = map_get(&waits->reading_by_tid, 0, (uint64_t)tid);
    return number ? &waits->readings.items[number - 1] : NULL;
}

/* A tid may have been used again, and then its totals fall. */
static nanos per_second(nanos before, nanos after, nanos elapsed)
{
    return (nanos)((double)MAX(after - before, 0) * SECOND / (double)elapsed);
}

static void read_process(const struct process_waits *last, struct process_waits *next,
                         struct cgroups *cgroups, int32_t pid)
{
    const nanos elapsed = next->read_at - last->read_at;
    struct process_wait sum = {.pid = pid};
    struct ids tids = {0};
    proc_list_threads(pid, &tids);
    VEC_EACH (tid, &tids) {
        struct task_reading now;
        if (!read_task(pid, *tid, &now))
            continue;
        const struct task_reading *known = reading_of(last, *tid);
        const struct task_reading before = known ? *known : (struct task_reading){0};
        if (*tid == pid)
            now.throttled = cgroups_throttled(cgroups, cgroups_of_process(cgroups, pid));
        sum.threads++;
        sum.running += per_second(before.running, now.running, elapsed);
        sum.for_cpu += per_second(before.for_cpu, now.for_cpu, elapsed);
        sum.throttled += known ? per_second(before.throttled, now.throttled, elapsed) : 0;
        sum.for_disk += (before.in_disk_sleep + now.in_disk_sleep) * SECOND / 2;
        VEC_PUSH(&next->readings, now);
        map_put(&next->reading_by_tid, 0, (uint64_t)*tid, (uint32_t)next->readings.count);
    }
    VEC_FREE(&tids);
    if (!sum.threads || !last->read_at)
        return;
    sum.throttled = MIN(sum.throttled, sum.for_cpu);
    sum.command = command_of(pid, next->keeps_arguments);
    VEC_PUSH(&next->ranked, sum);
}

static int by_loss(const void *left, const void *right)
{
    const struct process_wait *a = left;
    const struct process_wait *b = right;
    const int order = COMPARE(b->for_cpu + b->for_disk, a->for_cpu + a->for_disk);
    return order                      ? order
           : a->running != b->running ? COMPARE(b->running, a->running)
                                      : COMPARE(a->pid, b->pid);
}

void process_waits_read(struct process_waits *waits)
{
    struct process_waits next = {.keeps_arguments = waits->keeps_arguments, .read_at = nanos_now()};
    struct names names = {0};
    struct cgroups cgroups = {.names = &names};
    struct ids pids = {0};
    proc_list_processes(&pids);
    VEC_EACH (pid, &pids)
        if (*pid != getpid())
            read_process(waits, &next, &cgroups, *pid);
    VEC_SORT(&next.ranked, by_loss);
    VEC_FREE(&pids);
    cgroups_free(&cgroups);
    names_free(&names);
    process_waits_free(waits);
    *waits = next;
}

void process_waits_free(struct process_waits *waits)
{
    VEC_FREE(&waits->ranked);
    VEC_FREE(&waits->readings);
    map_free(&waits->reading_by_tid);
}
