/* Which processes are being recorded. */
#ifndef WW_RECORD_TARGET_H
#define WW_RECORD_TARGET_H

#include "record/proc/proc.h"
#include "symbols/spaces.h"

struct target {
    int32_t pid;     /* it and its descendants are recorded; 0 for the whole machine */
    int32_t command; /* the process that we started, or 0 */
    const struct spaces *spaces;
};

static inline bool target_is_whole_machine(const struct target *target)
{
    return target->pid == 0;
}

/* Whether it is a command that we started, with nothing else. */
static inline bool target_is_command(const struct target *target)
{
    return target->command && !target_is_whole_machine(target);
}

/* These append. The first two ask /proc, which is slow, and are for the start. */
void target_find_processes(const struct target *target, struct ids *pids);
void target_find_threads(const struct target *target, struct ids *tids);
/* The processes that are being recorded now, as far as their forks have been seen. */
void target_list_members(const struct target *target, struct ids *pids);
/* For a target that we did not start. */
bool target_has_ended(const struct target *target);

#endif
