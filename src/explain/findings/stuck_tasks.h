/* Deadlocks among tasks that pass through a channel, where no circle of holders can show them. */
#ifndef WW_EXPLAIN_FINDINGS_STUCK_TASKS_H
#define WW_EXPLAIN_FINDINGS_STUCK_TASKS_H

#include "explain/findings/groups.h"

/* Adds a group if it finds one. */
void find_stuck_tasks(struct cause_groups *groups);

#endif
