/* When a thread is stopped and continued in a call with a time limit, the kernel takes that call up
 * again under the name restart_syscall. It is still the same call. */
#ifndef WW_TRACK_WAITS_RESTARTS_H
#define WW_TRACK_WAITS_RESTARTS_H

#include "track/threads/task.h"

/* Takes each call and return of the task, before anything else does. Returns `event`, or else
 * `room`, which then holds it with the name and arguments of the call that is restarted. */
const struct event *restarts_resolve(struct task *task, const struct event *event,
                                     struct event *room);

#endif
