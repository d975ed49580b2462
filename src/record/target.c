#include "record/target.h"

#include <unistd.h>

void target_find_processes(const struct target *target, struct ids *pids)
{
    if (target_is_whole_machine(target))
        proc_list_processes(pids);
    else if (target->command)
        VEC_PUSH(pids, target->command);
    else
        proc_list_family(target->pid, pids);
}

void target_find_threads(const struct target *target, struct ids *tids)
{
    struct ids pids = {0};
    target_find_processes(target, &pids);
    VEC_EACH (pid, &pids)
        proc_list_threads(*pid, tids);
    VEC_FREE(&pids);
}

void target_list_members(const struct target *target, struct ids *pids)
{
    const struct spaces *spaces = target->spaces;
    const nanos now = nanos_now();
    for (size_t i = 0; i < spaces->histories.count; i++) {
        const struct space space = {spaces_pid(spaces, i), now};
        if (space.pid != getpid() && spaces_descends(spaces, space) && proc_is_alive(space.pid))
            VEC_PUSH(pids, space.pid);
    }
}

/* A process whose first thread has ended is shown as a zombie while the others run on. */
static bool has_ended(int32_t pid)
{
    struct proc_text stat;
    if (!proc_read(&stat, "/proc/%d/stat", pid))
        return true;
    const bool is_zombie = *proc_stat_field(&stat, STAT_STATE) == 'Z';
    return is_zombie && atoi(proc_stat_field(&stat, STAT_THREADS)) <= 1;
}

bool target_has_ended(const struct target *target)
{
    return !target_is_whole_machine(target) && has_ended(target->pid);
}
