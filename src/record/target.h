/* Which processes are being recorded. Their descendants always are too. */
#ifndef WW_RECORD_TARGET_H
#define WW_RECORD_TARGET_H

#include "record/selection/selection.h"
#include "symbols/spaces.h"

struct target {
    bool is_whole_machine;
    int32_t command;            /* the process that we started, or 0 */
    struct selection selection; /* of running processes, where there is neither of those */
    const struct spaces *spaces;
};

/* Whether it is a command that we started, with nothing else. */
static inline bool target_is_command(const struct target *target)
{
    return target->command && !target->is_whole_machine;
}

/* These fill an empty list. The first two ask /proc, which is slow, and are for the start. */
void target_find_processes(const struct target *target, struct ids *pids);
void target_find_threads(const struct target *target, struct ids *tids);
/* The processes that are being recorded now, as far as their forks have been seen. */
void target_list_members(const struct target *target, struct ids *pids);
/* Looks for a service's new processes if that is due: those that no member has forked, as after a
 * restart. They are members once their mappings have been read. */
void target_find_newcomers(struct target *target, struct ids *pids);
/* The pid by which the recording is known; 0 if there is none just now. */
int32_t target_leader(const struct target *target);
/* For running processes. A service never ends, since it may be restarting. */
bool target_has_ended(const struct target *target);

#endif
