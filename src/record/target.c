#include "record/target.h"

#include <unistd.h>

void target_find_processes(const struct target *target, struct ids *pids)
{
    if (target->is_whole_machine) {
        proc_list_processes(pids);
    } else if (target->command) {
        VEC_PUSH(pids, target->command);
    } else {
        selection_list(&target->selection, pids);
        proc_add_descendants(pids);
    }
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

/* Keeps those of `pids` that are not among `others`. */
static void subtract(struct ids *pids, const struct ids *others)
{
    struct map excluded = {0};
    size_t kept = 0;
    VEC_EACH (pid, others)
        map_put(&excluded, 0, (uint64_t)*pid, 1);
    VEC_EACH (pid, pids)
        if (!map_get(&excluded, 0, (uint64_t)*pid))
            pids->items[kept++] = *pid;
    pids->count = kept;
    map_free(&excluded);
}

void target_find_newcomers(struct target *target, struct ids *pids)
{
    if (!selection_refresh(&target->selection))
        return;
    struct ids members = {0};
    selection_list(&target->selection, pids);
    target_list_members(target, &members);
    subtract(pids, &members);
    if (pids->count) {
        /* A member's latest children are being recorded, though their forks have yet to be read. */
        proc_add_descendants(&members);
        proc_add_descendants(pids);
        subtract(pids, &members);
    }
    VEC_FREE(&members);
}

int32_t target_leader(const struct target *target)
{
    return target->command ? target->command : selection_leader(&target->selection);
}

bool target_has_ended(const struct target *target)
{
    const bool is_only_pids =
        !target->is_whole_machine && !selection_follows_services(&target->selection);
    return is_only_pids && !target_leader(target);
}
