/* Each thread's user and system time, from what the recorder read in /proc. */
#ifndef WW_TRACK_THREADS_CPU_TIMES_H
#define WW_TRACK_THREADS_CPU_TIMES_H

#include "track/threads/tasks.h"

struct cpu_times {
    nanos user, system;
};

/* Takes a thread's EVENT_USAGE. */
void cpu_times_take(struct tasks *tasks, struct task *task, const struct event *event);
/* What a thread used between its last reading and its exit is known only as part of `total`, that
 * of the whole command. That rest is shared out by how long each such thread ran unread. */
void cpu_times_share_rest(const struct tasks *tasks, struct cpu_times total);

#endif
